package logs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// answerTimeout is how long a kubelet may take to begin its answer. One on a lost node never does.
const answerTimeout = 20 * time.Second

// reading is one pass over a log, from a cursor on.
type reading struct {
	client kubernetes.Interface
	source source
	at     cursor
	// lines, if set, is how many lines at the end of each run of the container are wanted.
	lines *int64
	// wary is true if a log that may have lost its start counts as one with a gap.
	wary bool
	// emit takes each piece of text, which it must not keep, and the cursor after it.
	emit func(text []byte, after cursor) error
	// alive is called whenever something arrives, wanted or not.
	alive func()
}

// read advances as far as the extent says. It makes no request if there can be nothing new.
func (r *reading) read(ctx context.Context, extent extent) error {
	s := r.source
	if s.isDriver() {
		return r.readDriver(ctx, extent)
	}
	if r.at.ended < s.restarts {
		// The kubelet keeps one earlier run at most, and drops that one too when it pleases.
		err := r.stream(ctx, corev1.PodLogOptions{Previous: true})
		if err != nil && !permanent(err) {
			return err
		}
		r.at.gap = r.at.gap || r.at.ended < s.restarts-1 || err != nil && !r.at.stopped
		r.at.ended = s.restarts
	}
	if r.at.ended > s.restarts || s.running && extent == untilLastExit {
		return nil
	}
	if s.restarting {
		// The next run may have begun since the pod was seen, and made this one the earlier.
		if err := r.stream(ctx, corev1.PodLogOptions{Previous: true}); err != nil && !permanent(err) {
			return err
		}
	}
	if r.at.stopped && !s.running && r.endsHere(ctx) {
		r.at.ended = s.ended
		return nil
	}
	follow := s.running && extent == untilExit
	if err := r.stream(ctx, corev1.PodLogOptions{Follow: follow}); err != nil {
		return err
	}
	r.at.ended, r.at.stopped = s.ended, r.at.stopped || follow || !s.running
	return nil
}

// endsHere confirms that a stream which ended had reached the end of the log. It asks for the last
// few lines, which the kubelet finds at once, whereas to resume it would scan the whole file.
func (r *reading) endsHere(ctx context.Context) bool {
	probe := *r
	probe.lines, probe.emit = new(int64(8)), func([]byte, cursor) error { return errors.New("there is more") }
	return probe.stream(ctx, corev1.PodLogOptions{}) == nil
}

func (r *reading) stream(ctx context.Context, options corev1.PodLogOptions) error {
	options.Container, options.Timestamps, options.TailLines = r.source.Name, true, r.lines
	if r.at.anchor != 0 {
		// A second's margin takes in the lines that follow the anchor but bear an earlier time.
		options.SinceTime = &metav1.Time{Time: time.Unix(0, r.at.anchor).Add(-time.Second)}
	}
	scan := scan{reading: r, from: r.at, previous: options.Previous, opened: time.Now(), seeking: true}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unanswered := time.AfterFunc(answerTimeout, func() { cancel(errSilent) })
	body, err := r.client.CoreV1().Pods(r.source.namespace).GetLogs(r.source.Pod, &options).Stream(ctx)
	if unanswered.Stop(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer body.Close()
	return scan.run(bufio.NewReaderSize(body, recordSize))
}
