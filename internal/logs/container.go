package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	// recordSize is the most that a container runtime puts in one record, which the kubelet counts as a line.
	recordSize = 16 << 10
	// rotationCheck is how often a kubelet looks for logs to rotate.
	rotationCheck = 10 * time.Second
)

// refusal is the kubelet's own complaint, which it sends with status 200 as if it were the log.
// Only the lack of a timestamp tells it apart.
type refusal string

func (r refusal) Error() string { return "the kubelet says: " + string(r) }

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
	follow := s.running && extent == untilExit
	if err := r.stream(ctx, corev1.PodLogOptions{Follow: follow}); err != nil {
		return err
	}
	r.at.ended, r.at.stopped = s.ended, follow || !s.running
	return nil
}

func (r *reading) stream(ctx context.Context, options corev1.PodLogOptions) error {
	options.Container, options.Timestamps, options.TailLines = r.source.Name, true, r.lines
	if r.at.anchor != 0 {
		// A second's margin takes in the lines that follow the anchor but bear an earlier time.
		options.SinceTime = &metav1.Time{Time: time.Unix(0, r.at.anchor).Add(-time.Second)}
	}
	opened := time.Now()
	body, err := r.client.CoreV1().Pods(r.source.namespace).GetLogs(r.source.Pod, &options).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()

	var (
		in       = bufio.NewReaderSize(body, recordSize)
		from     = r.at
		seeking  = true // for the anchor, or for the first line after it
		skip     int64  // what is left to pass over of the bytes behind the anchor
		midLine  bool
		received int64
		records  int64
	)
	for {
		text, readErr := in.ReadSlice('\n')
		r.alive()
		more := errors.Is(readErr, bufio.ErrBufferFull)
		if !midLine && len(text) > 0 {
			stamp, rest, ok := cutTimestamp(text)
			switch {
			case !ok && readErr != nil && !more && !errors.Is(readErr, io.EOF):
				return readErr // the stream broke within the timestamp
			case !ok && (!seeking || errors.Is(readErr, io.EOF) || from.anchor == 0):
				return refusal(bytes.TrimSpace(text[:min(len(text), 300)]))
			case !ok: // the end of a line that began before SinceTime
			case seeking && stamp.UnixNano() == from.anchor:
				seeking, skip = false, from.past
			case stamp.UnixNano() > r.at.anchor:
				if seeking && !options.Previous && r.rotated(stamp, opened) {
					r.at.gap = true
				}
				seeking, skip = false, 0
				r.at.anchor, r.at.past = stamp.UnixNano(), 0
			}
			text = rest
			records++
		}
		midLine = more
		received += int64(len(text))
		passed := min(skip, int64(len(text)))
		if skip -= passed; !seeking && int64(len(text)) > passed {
			r.at.past += int64(len(text)) - passed
			r.at.stopped = false
			r.at.gap = r.at.gap || r.lines != nil && records+received/recordSize >= *r.lines
			if err := r.emit(text[passed:], r.at); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil && !more {
			return fmt.Errorf("the stream broke: %w", readErr)
		}
	}
}

// rotated reports whether the kubelet may have rotated away what comes before the first line that it sent.
func (r *reading) rotated(first, opened time.Time) bool {
	if r.source.startedBefore(time.Unix(0, r.at.anchor)) {
		return true // the anchor was in this run's log, and no longer is
	}
	// Nothing tells a late first line from a rotated log, so a wary reader that came late assumes the worst.
	return r.wary && r.source.startedBefore(first) && first.Before(opened) &&
		r.source.startedBefore(opened.Add(-rotationCheck))
}

func cutTimestamp(line []byte) (stamp time.Time, rest []byte, ok bool) {
	prefix, rest, found := bytes.Cut(line, []byte(" "))
	if !found || stamp.UnmarshalText(prefix) != nil {
		return stamp, line, false
	}
	return stamp, rest, true
}
