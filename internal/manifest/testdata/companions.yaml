# Every way to refer to a companion, beside lookalikes that must stay.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  hosts: |
    train-0.peers slots=8
    train-1.peers slots=8
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels: {app: train}
    spec:
      restartPolicy: Never
      serviceAccountName: train
      subdomain: peers
      imagePullSecrets: [{name: token}, {name: registry}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchExpressions:
              - {key: job-name, operator: In, values: [train, other]}
              - {key: app, operator: In, values: [train]}
      initContainers:
      - name: wait
        image: train/peers:1
        args: ["train-0.peers:29500"]
        envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: token}}, {secretRef: {name: settings}}]
      containers:
      - name: train
        image: train
        command: [sh, -c, "python train.py --me train-$JOB_COMPLETION_INDEX.peers --out /data/train"]
        env:
        - {name: LEADER, value: train-0.peers}
        - {name: HOSTS, valueFrom: {configMapKeyRef: {name: settings, key: settings}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}
        volumeMounts: [{name: settings, mountPath: /etc/settings}]
      volumes:
      - {name: settings, configMap: {name: settings}}
      - {name: token, secret: {secretName: token}}
      - {name: both, projected: {sources: [{configMap: {name: settings}}, {secret: {name: token}}]}}
      - {name: bucket, csi: {driver: bucket.example.com, nodePublishSecretRef: {name: token}}}
      - {name: data, persistentVolumeClaim: {claimName: train}}
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {token: hunter2}
---
apiVersion: v1
kind: Service
metadata: {name: peers}
spec:
  clusterIP: None
  selector: {job-name: train}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: train}
spec:
  podSelector: {matchLabels: {batch.kubernetes.io/job-name: train}}
  ingress: [{from: [{podSelector: {matchLabels: {job-name: train}}}, {podSelector: {matchLabels: {job-name: other}}}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: train}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: train}
