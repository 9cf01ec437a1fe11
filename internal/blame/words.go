package blame

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// words is what the end of a log says of how its container died.
type words struct {
	// lostPeer is true if it lost its connection to another pod, whose address peer may be.
	lostPeer bool
	peer     string
	// ownError is the line of an error of its own.
	ownError string
}

const (
	// lastLines is how far back an error may be and still be the last word. The frames of a stack do not count.
	lastLines = 40
	maxQuoted = 300
)

var (
	// lostConnection has the words of Gloo, NCCL, PyTorch's store, Open MPI, Horovod and JAX.
	lostConnection = regexp.MustCompile(`(?i)connection (closed|reset) by (remote )?peer|lost (its |the )?connection|connection (was )?lost|broken pipe|socket closed|` +
		`remote process exited|ncclRemoteError|NCCL communicator was aborted|collective operation timeout|timed out waiting .* operation|` +
		`Dist(Network|Store)Error|RendezvousConnectionError|failed to recv|connectFullMesh failed|` +
		`lost communication|^ssh: |unable to reliably start|HorovodInternalError|coordination service`)
	ownError = regexp.MustCompile(`^[\w.]*(Error|Exception|Interrupt)(:|$)|(?i)^(panic|fatal|error)\b|segmentation fault`)
	// epilogue starts what torchrun prints after its workers have ended. Its own errors there are about them, or about the other nodes.
	epilogue   = regexp.MustCompile(`failed \(exitcode: |death signal|closing signal`)
	rankPrefix = regexp.MustCompile(`^\[(rank|default)\d+\]: ?`)
	address    = regexp.MustCompile(`\[([0-9a-fA-F.:]{7,})\]:\d+|\b(\d+\.\d+\.\d+\.\d+)\b`)
	// firstProcess is how mpirun names the rank that brought its job down.
	firstProcess = regexp.MustCompile(`Process name: +\[.*,(\d+)\]|process rank (\d+) with`)
)

func readWords(log string) words {
	var lines []string
	for line := range strings.Lines(log) {
		line = rankPrefix.ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
		if line != "" && line[0] != ' ' && line[0] != '\t' && !strings.HasPrefix(line, "frame #") {
			lines = append(lines, line)
		}
	}
	end := len(lines)
	for i := len(lines) - 1; i >= max(end-lastLines, 0); i-- {
		if epilogue.MatchString(lines[i]) {
			end = i
		}
		if end < len(lines) && isError(lines[i]) && i < end {
			break // any earlier epilogue is that of an earlier run
		}
	}
	if said := lastError(lines[max(end-lastLines, 0):end]); said != (words{}) {
		return said
	}
	if at := slices.IndexFunc(lines[end:], lostConnection.MatchString); at >= 0 {
		return wordsOf(lines[end+at])
	}
	return words{}
}

func isError(line string) bool { return lostConnection.MatchString(line) || ownError.MatchString(line) }

// lastError follows a chain of exceptions back to the first. One that comes of cleaning up after another says nothing.
func lastError(lines []string) words {
	var said words
	wanted := true
	for _, line := range slices.Backward(lines) {
		switch {
		case strings.HasPrefix(line, "During handling of the above exception"), strings.HasPrefix(line, "The above exception was"):
			wanted = true
		case wanted && isError(line):
			said = wordsOf(line)
			wanted = false
		}
	}
	return said
}

func wordsOf(line string) words {
	if !lostConnection.MatchString(line) {
		return words{ownError: fmt.Sprintf("%.*s", maxQuoted, line)}
	}
	said := words{lostPeer: true}
	if all := address.FindAllStringSubmatch(line, -1); len(all) > 0 {
		said.peer = cmp.Or(all[len(all)-1][1], all[len(all)-1][2]) // the local one comes first
	}
	return said
}

// rankNamedBy returns the rank that mpirun blames in its log, or "".
func rankNamedBy(log string) string {
	all := firstProcess.FindAllStringSubmatch(log, -1)
	if len(all) == 0 {
		return ""
	}
	return cmp.Or(all[len(all)-1][1], all[len(all)-1][2])
}
