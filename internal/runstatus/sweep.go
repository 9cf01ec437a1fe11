package runstatus

import (
	"fmt"

	"github.com/runtender/runtender/run"
)

// DescribeItemOf names a run's sweep, if it has one.
func DescribeItemOf(of *run.ItemOf) string {
	if of == nil {
		return ""
	}
	return fmt.Sprintf("%s, item %d", of.WorkflowID, of.Index)
}
