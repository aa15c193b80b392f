apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nothing-in
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
# The dashboard is reached with `kubectl port-forward`, which no policy covers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: actors-reach-the-learner
spec:
  podSelector:
    matchLabels: { app: learner }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: actor }
      ports:
        - port: 50051
