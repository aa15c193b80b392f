apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: snakepit
resources: [namespace.yaml, learner.yaml, actors.yaml, network-policy.yaml]

images:
  - name: snakepit
    newName: snakepit # your registry's name for the lite image
    newTag: 0.5.0-lite

configMapGenerator:
  - name: settings
    literals:
      - SNAKEPIT_PRESET=quick

# Made by `snakepit credentials deploy/kubernetes/base/keys`. Each side mounts only its own.
secretGenerator:
  - name: learner-keys
    files: [keys/learner/ca.crt, keys/learner/tls.crt, keys/learner/tls.key]
  - name: actor-keys
    files: [keys/actor/ca.crt, keys/actor/tls.crt, keys/actor/tls.key]
