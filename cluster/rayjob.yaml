# KubeRay: the whole pipeline on a cluster that lasts as long as the job. See docs/cluster.md for its Secret.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: outfit-run
spec:
  entrypoint: outfit run s3://YOUR_BUCKET/data/project.yaml --out s3://YOUR_BUCKET/work
  # A second attempt resumes the first.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: 2.61.0
    enableInTreeAutoscaling: true
    # The operator makes the token, gives it to each container, and sends it with its own calls.
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: &image YOUR_REGISTRY/outfit:0.3.0
              env:
                # As under workerGroupSpecs. Jobs size their work by it, so that the autoscaler adds those nodes.
                - {name: OUTFIT_WORKER_NODES, value: 8 x 14 CPU 1 GPU}
              envFrom: &secrets
                - secretRef: {name: outfit-s3, optional: true}
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "14", memory: 48Gi, nvidia.com/gpu: "1"}
