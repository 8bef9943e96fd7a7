# KubeRay: the endpoint, at outfit-serve-svc:8000. See docs/cluster.md for the two Secrets.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: outfit
spec:
  serveConfigV2: |
    http_options:
      host: 0.0.0.0
      port: 8000
    applications:
      - name: outfit
        route_prefix: /
        import_path: serve_app.deployments:build
        args:
          model: s3://YOUR_BUCKET/work/models/default
          min_replicas: 2
          max_replicas: 8
  rayClusterConfig:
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
              envFrom: &secrets
                - secretRef: {name: outfit-keys}
                - secretRef: {name: outfit-s3, optional: true}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 6
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "4", memory: 16Gi}
