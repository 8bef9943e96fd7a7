# An autoscaling cluster on AWS: `ray up ray_config.yaml`. See docs/cluster.md.
cluster_name: outfit
auth_mode: token
max_workers: 8
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  # Build cluster/Dockerfile, push it to your registry, and name it here.
  image: YOUR_REGISTRY/outfit:0.3.0
  container_name: outfit
  run_options: ["--ulimit nofile=65536:65536"]
  # Ray adds only --runtime=nvidia, with which an image that is not NVIDIA's sees no GPU.
  worker_run_options: ["--gpus all"]

# These run on each machine before the image is pulled. The login is for Amazon ECR: change it for another registry.
initialization_commands:
  - aws ecr get-login-password --region us-east-1 | docker login --username AWS --password-stdin YOUR_REGISTRY

head_node_type: head
available_node_types:
  head:
    # Drivers run here. With no CPUs on offer, no encoder or trainer competes with them.
    resources: {CPU: 0}
    node_config:
      InstanceType: m7i.2xlarge
      # Ray's own default is an Ubuntu 18.04 image, and this torch needs NVIDIA's driver 580 or later. Name your
      # region's "Deep Learning Base OSS Nvidia Driver GPU AMI (Ubuntu 24.04)".
      ImageId: &image YOUR_AMI
      # Nodes reach S3 through this role, so that no key is stored anywhere. The head's must also launch instances.
      IamInstanceProfile: {Name: outfit-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16, GPU: 1}
    node_config:
      InstanceType: g6.4xlarge
      ImageId: *image
      IamInstanceProfile: {Name: outfit-worker}
      BlockDeviceMappings: *disk

# The image has all that is needed.
setup_commands: []
head_setup_commands: []
cluster_synced_files: []

# The dashboard stays on the head's loopback: `ray dashboard ray_config.yaml` forwards it over SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
