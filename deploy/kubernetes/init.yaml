# Creates or upgrades the HDS. It alone gets the administrator's URL.
apiVersion: batch/v1
kind: Job
metadata:
  name: datacall-init
  labels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: init}
spec:
  backoffLimit: 4
  # A job cannot be changed, so it makes way for the next version's.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: init}
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: init
          image: datacall
          args: [init, --config, /config/datacall.yaml]
          env:
            - {name: DATACALL_ADMIN_URL_FILE, value: /secrets/admin/url}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: worker, mountPath: /secrets/worker, readOnly: true}
            - {name: admin, mountPath: /secrets/admin, readOnly: true}
      volumes:
        - {name: config, configMap: {name: datacall}}
        - {name: worker, secret: {secretName: datacall-worker, defaultMode: 0440}}
        - {name: admin, secret: {secretName: datacall-admin, defaultMode: 0440}}
