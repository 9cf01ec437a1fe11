// Package quantity parses Kubernetes's quantities from text that nobody has checked.
package quantity

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

const maxLength = 100

var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{3}`)

// Parse refuses a number of more than 100 characters, and an exponent of more than three digits.
// Kubernetes's parser and arithmetic work such a number out in full, which can take hours.
func Parse(text string) (resource.Quantity, error) {
	if len(text) > maxLength || hugeExponent.MatchString(text) {
		return resource.Quantity{}, errors.New("it has too many digits")
	}
	return resource.ParseQuantity(text)
}
