{{- /* Values that are each valid but do not work together. */ -}}
{{- if not (or .Values.namespaces .Values.allNamespaces) }}
{{- fail "the worker would serve no namespace: set namespaces or allNamespaces" }}
{{- end }}
{{- if and (eq .Values.secretPolicy "owned") .Values.rbac.create (not .Values.rbac.secrets) }}
{{- fail "secretPolicy owned reads Secrets: set rbac.secrets" }}
{{- end }}
{{- if and (hasPrefix "file://" .Values.store.url) (not (and .Values.store.claim (regexMatch "^file:///store($|[/?])" .Values.store.url))) }}
{{- fail "a file store must outlive the pod: set store.claim, and store.url to file:///store" }}
{{- end }}
