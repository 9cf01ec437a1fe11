package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/runtender/runtender/internal/wire"
)

// The Services that runtender and KubeRay make are named <workload>-<one of these>.
const (
	headlessSuffix = "headless"
	rayHeadSuffix  = "head-svc"
)

// companionName returns <workload>-<name>, which a script can work out for itself. Where that
// would be invalid, or could be the name of something else, it is cut and ends in a hash.
func companionName(kind, workload, name string) string {
	full := workload + "-" + name
	limit, rule := validation.DNS1123SubdomainMaxLength, validation.IsDNS1123Subdomain
	taken := name[0] <= '9' // by a later attempt, <workload>-2
	if kind == kindService {
		limit, rule = validation.DNS1035LabelMaxLength, validation.IsDNS1035Label
		taken = taken || name == headlessSuffix || name == rayHeadSuffix
	}
	if !taken && len(rule(full)) == 0 {
		return full
	}
	return withHash(strings.ReplaceAll(full, ".", "-"), name, limit)
}

// nameLabel returns a logical name as a label's value, which is the shorter of the two.
func nameLabel(logical string) string {
	if len(logical) <= validation.LabelValueMaxLength {
		return logical
	}
	return withHash(logical, logical, validation.LabelValueMaxLength)
}

// withHash ends a name with a hash of what must tell it from others, within a limit.
func withHash(name, identity string, limit int) string {
	suffix := "-" + wire.DeriveID(identity)
	return strings.TrimRight(name[:min(len(name), limit-len(suffix))], "-.") + suffix
}
