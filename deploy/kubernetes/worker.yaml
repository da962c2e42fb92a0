apiVersion: apps/v1
kind: Deployment
metadata:
  name: datacall
  labels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8470", prometheus.io/scheme: https}
    spec:
      # The service's links would be DATACALL_ variables, which the worker reads as settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Above the preStop pause and shutdown_grace together.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
      containers:
        - name: worker
          image: datacall
          args: [worker]
          env:
            - {name: DATACALL_CONFIG, value: /config/datacall.yaml}
            - {name: GOMEMLIMIT, value: 800MiB}
          ports:
            - {name: https, containerPort: 8470}
          # The worker listens once it has migrated the ledger.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          # Not /readyz, which would take the console away whenever the node's broker is down.
          readinessProbe:
            httpGet: {path: /readyz/api, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Lets the service stop sending requests before the worker stops taking them.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: worker, mountPath: /secrets/worker, readOnly: true}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: datacall}}
        - {name: worker, secret: {secretName: datacall-worker, defaultMode: 0440}}
        - {name: tls, secret: {secretName: datacall-tls, defaultMode: 0440}}
        - {name: tmp, emptyDir: {sizeLimit: 10Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: datacall
  labels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
spec:
  selector: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: datacall
  labels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: datacall, app.kubernetes.io/component: worker}
