apiVersion: v1
kind: Service
metadata:
  name: learner
spec:
  selector: { app: learner }
  ports:
    - { name: grpc, port: 50051 }
    - { name: dashboard, port: 8420 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: learner
spec:
  serviceName: learner
  replicas: 1
  # By default, a pod that never becomes ready is never replaced, not even with mended settings.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: learner }
  template:
    metadata:
      labels: { app: learner }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: learner
          image: snakepit
          # With --stay a finished learner keeps serving, where an exit would be restarted for ever.
          args:
            - learner
            - --stay
            - --listen=[::]:50051
            - --credentials=/keys/learner
            - --dashboard=[::]:8420
            - --dashboard-host=learner
            - --dashboard-host=learner.snakepit.svc
            - --dashboard-host=learner.snakepit.svc.cluster.local
          envFrom:
            - configMapRef: { name: settings }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: dashboard, containerPort: 8420 }
          # Kubernetes' gRPC probe cannot present a certificate.
          startupProbe:
            httpGet: { path: /healthz, port: dashboard }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /healthz, port: dashboard }
          livenessProbe:
            httpGet: { path: /healthz, port: dashboard }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { cpu: "2", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: runs, mountPath: /runs }
            - { name: keys, mountPath: /keys/learner, readOnly: true }
      volumes:
        - name: keys
          secret: { secretName: learner-keys, defaultMode: 0440 }
  volumeClaimTemplates:
    - metadata:
        name: runs
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
