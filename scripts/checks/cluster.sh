# shellcheck shell=bash
# Sourced by the Kubernetes check: a cluster of one node, in the current folder. It expects mount and
# network namespaces of its own, and leaves the machine's Docker and kernel settings alone.

NODE_ADDRESS=192.0.2.1

start_control_plane() {
  local token
  ip link set lo up
  ip address add "$NODE_ADDRESS/32" dev lo
  ip link add uplink up type bridge
  ip route add default dev uplink

  openssl genrsa -out accounts.key 2048
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >tokens.csv
  etcd --data-dir etcd &>etcd.log &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --advertise-address "$NODE_ADDRESS" \
    --token-auth-file tokens.csv --service-account-key-file accounts.key \
    --service-account-signing-key-file accounts.key --service-account-issuer https://localhost \
    --service-cluster-ip-range 10.96.0.0/24 --kubelet-preferred-address-types InternalIP &>apiserver.log &

  export KUBECONFIG=$PWD/kubeconfig
  kubectl config set-cluster local --server https://127.0.0.1:6443 --insecure-skip-tls-verify
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context local --cluster local --user admin --namespace snakepit
  kubectl config use-context local
  eventually "the API server is up" kubectl get --raw /readyz
  kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file certs/apiserver.crt &>controllers.log &
  kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 &>scheduler.log &
}

# Usage: start_node IMAGES.tar, which must hold snakepit-pause.
start_node() {
  local path
  for path in /run /var/lib /var/log; do
    mount -t tmpfs tmpfs $path
  done
  # The kubelet writes these, which belong to the whole machine, so it gets copies.
  for path in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    cat "$path" >"${path##*/}"
    mount --bind "${path##*/}" "$path"
  done
  mount --make-rshared /

  mkdir cni
  cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
END
  cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "snakepit-pause"
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
END
  containerd --config containerd.toml &>containerd.log &
  eventually "containerd is up" ctr version
  ctr --namespace k8s.io images import "$1"

  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
clusterDNS: [$NODE_ADDRESS]
clusterDomain: cluster.local
resolvConf: ""
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
evictionHard: { memory.available: 1Mi }
imageGCHighThresholdPercent: 100
END
  kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --hostname-override node --node-ip "$NODE_ADDRESS" &>kubelet.log &
  kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override node --masquerade-all --conntrack-max-per-core 0 &>proxy.log &
  printf 'cluster.local {\n kubernetes {\n  kubeconfig %s local\n }\n}\n' "$KUBECONFIG" >Corefile
  coredns &>dns.log &
  eventually "the node is ready" kubectl wait node node --for condition=Ready --timeout 5s
}

stop_cluster() {
  tail -n 3 ./*.log
  pkill -9 --exact kubelet --ns $$ --nslist net
  ctr --namespace k8s.io tasks list --quiet | xargs -r ctr --namespace k8s.io tasks delete --force
  # All that is left in this network is the cluster's.
  pgrep --ns $$ --nslist net | grep -vx $$ | xargs kill -9
}
