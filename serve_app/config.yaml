# serve deploy serve_app/config.yaml --address http://HEAD:8265
# Outfit must be installed on every node. The keys come from OUTFIT_API_KEY and OUTFIT_ADMIN_KEY on the cluster.
proxy_location: EveryNode
http_options:
  host: 127.0.0.1  # 0.0.0.0 serves other machines, if there is an API key.
  port: 8000
applications:
  - name: outfit
    route_prefix: /
    import_path: serve_app.deployments:build
    args:
      model: s3://my-bucket/work/models/default
      min_replicas: 2
      max_replicas: 8
