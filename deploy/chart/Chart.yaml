apiVersion: v2
name: runtender
description: A Temporal worker that owns the life of Kubernetes Jobs, JobSets and RayJobs
type: application
version: 0.1.0
appVersion: v0.1.0
