package manifest

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/runtender/runtender/internal/kind"
)

var testHosts = hosts{workload: "train", newWorkload: "JOB", forms: []kind.Host{{Indexes: 1}}, hostnames: []string{"boss"}, services: map[string]string{"peers": "SVC"}, from: "dev", to: "ml"}

func TestHostNamesAreRewritten(t *testing.T) {
	for text, want := range map[string]string{
		"train-0.peers":                          "JOB-0.SVC",
		"--leader=train-12.peers:29500":          "--leader=JOB-12.SVC:29500",
		"train-0.peers,train-1.peers.":           "JOB-0.SVC,JOB-1.SVC.",
		"tcp://train-0.peers/x":                  "tcp://JOB-0.SVC/x",
		"</dev/tcp/train-0.peers/80":             "</dev/tcp/JOB-0.SVC/80",
		`printf 'a\ntrain-0.peers'`:              `printf 'a\nJOB-0.SVC'`,
		"${LEADER:-train-0.peers}":               "${LEADER:-JOB-0.SVC}",
		"train-$i.peers":                         "JOB-$i.SVC",
		`train-"${i}".peers`:                     `JOB-"${i}".SVC`,
		"train-$(JOB_COMPLETION_INDEX).peers":    "JOB-$(JOB_COMPLETION_INDEX).SVC",
		"train-$(( (i + 1) % n )).peers":         "JOB-$(( (i + 1) % n )).SVC",
		"train-{0..3}.peers train-[0-3].peers":   "JOB-{0..3}.SVC JOB-[0-3].SVC",
		`f"train-{rank}.peers" "train-%d.peers"`: `f"JOB-{rank}.SVC" "JOB-%d.SVC"`,
		"train-0.peers.ml.svc.cluster.local":     "JOB-0.SVC.ml.svc.cluster.local",
		"train-0.peers.dev.svc":                  "JOB-0.SVC.ml.svc",
		"train-0.peers.$NAMESPACE.svc":           "JOB-0.SVC.$NAMESPACE.svc",
		"${JOB_NAME}-0.peers $JOB-$i.peers":      "${JOB_NAME}-0.SVC $JOB-$i.SVC",
		"$(hostname).peers ${HOSTNAME}.peers":    "$(hostname).SVC ${HOSTNAME}.SVC",
		"boss.peers":                             "boss.SVC",
		"http://peers/ready redis://u:p@peers":   "http://SVC/ready redis://u:p@SVC",
		"peers:6379 peers.ml.svc":                "SVC:6379 SVC.ml.svc",
	} {
		got, doubts := testHosts.rewrite(text)
		assert.Equal(t, want, got)
		assert.Empty(t, doubts, text)
	}
}

func TestLookalikesStay(t *testing.T) {
	for text, doubt := range map[string]string{
		"python train.py --peers 2":      "",
		"registry.example.com/peers:443": "",
		"/data/train-0.peers /peers/a":   "",
		"/data/$A-0.peers":               "",
		"s3://peers/train-0":             "",
		"pretrain-0.peers":               "",
		"train-0.peers-old my-peers:80":  "",
		"train-0.log train-data":         "",
		"$peers ${peers} self.peers":     "",
		"peers.txt peers.prod.svc":       "",

		"nslookup peers":              "peers",
		"peers:16":                    "peers",
		"$POD.peers":                  "peers",
		"train-0.peers.log":           "train",
		"train-0.$SERVICE":            "train",
		"[ $HOSTNAME = train-0 ]":     "train",
		`"train-" + str(i) + ".peers`: "train",
	} {
		got, doubts := testHosts.rewrite(text)
		assert.Equal(t, text, got)
		assert.Equal(t, doubt, cmp.Or(doubts...), text)
	}
}
