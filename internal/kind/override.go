package kind

import "github.com/runtender/runtender/internal/document"

// Override is what the command line changes in a workload. At least one of Image and Command is set.
type Override struct {
	Image   string
	Command []string
	// MainContainer says which container they are for. Default: the one that kubectl logs would choose.
	MainContainer string
}

// Target returns the container to change, which is in the first of the templates. If there is none, it reports that.
func (o Override) Target(workload *document.Document, templates []Template, r *document.Report) (document.Field, bool) {
	if len(templates) > 0 {
		if main, found := templates[0].MainContainer(o.MainContainer); found && main.Object() != nil {
			return main, true
		}
	}
	if o.MainContainer != "" {
		r.Fault(workload.Root(), "has no container %s; check --main-container", document.Quote(o.MainContainer))
	} else {
		r.Fault(workload.Root(), "has no container of its own to change; leave out --image, or add one")
	}
	return document.Field{}, false
}

// SetCommand replaces a container's command and arguments, if a command was given.
func (o Override) SetCommand(container document.Field) {
	if len(o.Command) == 0 {
		return
	}
	words := make([]any, len(o.Command))
	for i, word := range o.Command {
		words[i] = word
	}
	container.At("command").Set(words)
	container.Remove("args")
}

// SetImage gives the image, if one was given, to the main container and to each container of the
// templates that had the same image as it.
func (o Override) SetImage(main document.Field, templates []Template) {
	if o.Image == "" {
		return
	}
	old := main.At("image").Text()
	for _, t := range templates {
		for _, container := range t.Containers() {
			if old != "" && container.At("image").Text() == old {
				container.At("image").Set(o.Image)
			}
		}
	}
	main.At("image").Set(o.Image)
}
