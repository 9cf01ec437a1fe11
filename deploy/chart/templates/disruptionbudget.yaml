apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "runtender.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "runtender.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # While Temporal is down no worker is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "runtender.selector" . | nindent 6 }}
