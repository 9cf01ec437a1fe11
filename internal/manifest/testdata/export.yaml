# As kubectl get -o yaml prints an earlier run's objects.
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: nightly
    namespace: ml
    uid: 0b9c
    resourceVersion: "71"
    generation: 2
    creationTimestamp: 2026-01-31T10:00:00Z
    finalizers: [foregroundDeletion]
    managedFields: [{manager: kubectl}]
    ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: 77aa}]
    labels: {team: vision, job-name: nightly, controller-uid: 0b9c, runtender.io/run-id: earlier000}
    annotations:
      note: kept
      kubectl.kubernetes.io/last-applied-configuration: "{}"
      runtender.io/owner-token: earlier
      runtender.io/workload: nightly
      runtender.io/retain-until: forever
  spec:
    manualSelector: false
    ttlSecondsAfterFinished: 2678400
    selector: {matchLabels: {batch.kubernetes.io/controller-uid: 0b9c}}
    template:
      metadata:
        creationTimestamp: null
        labels:
          batch.kubernetes.io/controller-uid: 0b9c
          batch.kubernetes.io/job-name: nightly
          kueue.x-k8s.io/podset: main
        annotations: {kueue.x-k8s.io/workload: job-nightly-1f2e, runtender.io/owner-token: earlier}
      spec:
        restartPolicy: Never
        containers:
        - {name: main, image: report:1, env: [{name: RUNTENDER_RUN_ID, value: earlier000}]}
  status: {succeeded: 1}
- apiVersion: v1
  kind: Service
  metadata: {name: board, namespace: ml, uid: 1c0d}
  spec:
    type: NodePort
    clusterIP: 10.0.0.7
    clusterIPs: [10.0.0.7]
    ports: [{port: 6006, nodePort: 30606}]
    selector: {runtender.io/run-id: earlier000}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    namespace: ml
    uid: 2d1e
    annotations: {pv.kubernetes.io/bound-by-controller: "yes"}
  spec: {volumeName: pvc-2d1e}
