apiVersion: v2
name: flotilla
description: Sends Kubernetes objects from a hub to member clusters, and brings their status back
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [multi-cluster, karmada]
