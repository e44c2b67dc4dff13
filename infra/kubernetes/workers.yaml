# Prefect's Kubernetes workers, which start a job for each run of the two pools. They need the
# secret `adversem`, and the jobs need the config map `adversem-service`: see docs/operations.md.
apiVersion: v1
kind: Namespace
metadata:
  name: adversem
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Bind the bucket's worker policy to this account. It has no rights in the cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {name: adversem-job, namespace: adversem}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: adversem-worker, namespace: adversem}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: adversem-worker, namespace: adversem}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, watch]
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: adversem-worker, namespace: adversem}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: adversem-worker}
subjects:
  - {kind: ServiceAccount, name: adversem-worker, namespace: adversem}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: adversem-workers, namespace: adversem}
spec:
  replicas: 1
  selector:
    matchLabels: {app: adversem-workers}
  template:
    metadata:
      labels: {app: adversem-workers}
    spec:
      serviceAccountName: adversem-worker
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - &worker
          name: cpu
          image: prefecthq/prefect:3.9.8-python3.11-kubernetes
          args: [prefect, worker, start, --type, kubernetes, --pool, adversem-cpu]
          env:
            - name: PREFECT_API_URL
              valueFrom:
                secretKeyRef: {name: adversem, key: PREFECT_API_URL}
            - name: PREFECT_API_AUTH_STRING
              valueFrom:
                secretKeyRef: {name: adversem, key: PREFECT_API_AUTH_STRING}
            # So that a job's manifest names the password's secret, and does not hold the password.
            - name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_NAME
              value: adversem
            - name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_KEY
              value: PREFECT_API_AUTH_STRING
            # With these two it needs no right outside its namespace.
            - {name: PREFECT_INTEGRATIONS_KUBERNETES_OBSERVER_NAMESPACES, value: adversem}
            - {name: PREFECT_INTEGRATIONS_KUBERNETES_CLUSTER_UID, value: adversem}
            - {name: HOME, value: /tmp}
            - {name: USER, value: adversem}
            - {name: DO_NOT_TRACK, value: "1"}
            - {name: PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY, value: "false"}
            - {name: PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS, value: "false"}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
        - <<: *worker
          name: gpu
          args: [prefect, worker, start, --type, kubernetes, --pool, adversem-gpu]
