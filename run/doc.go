// Package run is runtender's vocabulary: what a run is asked to do ([Spec]), how it
// stands ([Status]), why ([Reason]), and the names it goes by.
//
// The package talks to nothing, so it is safe to import from workflow code.
package run
