# A Job, so that the actors give their nodes back when the run finishes.
apiVersion: batch/v1
kind: Job
metadata:
  name: actors
spec:
  parallelism: 2 # the number of actors
  backoffLimit: 1000
  podFailurePolicy:
    rules:
      # Losing a spot node is no failure.
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget }]
      # Nor is being told to stop, which not every way of losing a node marks as a disruption.
      - action: Ignore
        onExitCodes: { operator: In, values: [75] }
  template:
    metadata:
      labels: { app: actor }
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 5
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        - { key: cloud.google.com/gke-spot, operator: Exists, effect: NoSchedule }
        - { key: kubernetes.azure.com/scalesetpriority, value: spot, effect: NoSchedule }
        - { key: spot, operator: Exists, effect: NoSchedule }
      containers:
        - name: actor
          image: snakepit
          args: [actor, --learner=learner:50051, --credentials=/keys/actor, --stopped-status=75]
          readinessProbe:
            exec:
              command: [snakepit, status, --learner=learner:50051, --credentials=/keys/actor]
            periodSeconds: 30
            timeoutSeconds: 15
          resources:
            requests: { cpu: "1", memory: 128Mi }
            limits: { memory: 768Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: keys, mountPath: /keys/actor, readOnly: true }
      volumes:
        - name: keys
          secret: { secretName: actor-keys, defaultMode: 0440 }
