# Create the three secrets first: docs/operations.md has the commands.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [init.yaml, worker.yaml]
images:
  # Name the image that you built from deploy/Dockerfile, and pushed.
  - {name: datacall, newName: datacall, newTag: v0.1.0}
configMapGenerator:
  # The name gets a hash of the content, so a change of settings rolls the workers.
  - {name: datacall, files: [datacall.yaml]}
