package wire

import "time"

// The signals that a run and its limit send each other.
const (
	// SignalClaim carries a [Claim] to a [LimitWorkflow].
	SignalClaim = "claim"
	// SignalSlot carries a [SlotNotice] to a run.
	SignalSlot = "runtender.slot"
)

// MemoHolders is the memo key under which a [LimitWorkflow] keeps the claims that hold its slots.
const MemoHolders = "runtender.holders"

// Claim is a run's wish for a slot. Sending one twice changes nothing.
type Claim struct {
	WorkflowID string `json:"workflowId"`
	Owner      string `json:"owner"`
	// Ticket counts the times that the run has joined the line. It tells a late message from a current one.
	Ticket int `json:"ticket"`
	// Withdrawn gives the slot back, or the place in the line.
	Withdrawn bool `json:"withdrawn,omitempty"`
	Limit     int  `json:"limit"`
	// Since orders the line.
	Since time.Time `json:"since"`

	// Kind, Namespace and RunID say where to look for the run's compute.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	RunID     string `json:"runId"`
}

// ClaimInput is the input of [SendClaim].
type ClaimInput struct {
	// Name is that of the limit.
	Name  string `json:"name"`
	Claim Claim  `json:"claim"`
}

// SlotNotice answers a claim.
type SlotNotice struct {
	Owner   string `json:"owner"`
	Ticket  int    `json:"ticket"`
	Granted bool   `json:"granted,omitempty"`
	// Message says who is in the way.
	Message string `json:"message,omitempty"`
}
