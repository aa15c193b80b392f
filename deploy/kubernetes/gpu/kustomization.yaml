apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: snakepit
resources: [../base]

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - SNAKEPIT_PRESET=perfect
      - SNAKEPIT_RUN_DEVICE=cuda

patches:
  - patch: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: actors
      spec:
        parallelism: 14
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: learner
      spec:
        template:
          spec:
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: learner
                image: snakepit:0.5.0-cuda # your registry's name for the cuda or legacy image
                resources:
                  requests: { cpu: "3", memory: 8Gi }
                  limits: { cpu: "8", memory: 12Gi, nvidia.com/gpu: 1 }
