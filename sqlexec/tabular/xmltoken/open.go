package xmltoken

const maxDepth = 64

// openElements are those that have started and not ended, with the namespaces
// that they declare.
type openElements struct {
	depth int
	// names holds their names end to end; that at each depth ends at its nameEnds.
	names    []byte
	nameEnds [maxDepth + 1]int

	namespaces map[string]string
	hidden     []hiddenNamespace
}

// A hiddenNamespace is what a prefix meant before an element declared it.
type hiddenNamespace struct {
	depth             int
	prefix, namespace string
}

func (o *openElements) push(name []byte, attributes []Attribute) {
	o.names = append(o.names[:o.nameEnds[o.depth]], name...)
	o.depth++
	o.nameEnds[o.depth] = len(o.names)
	for i := range attributes {
		if attribute := &attributes[i]; string(attribute.Prefix) == "xmlns" {
			o.hidden = append(o.hidden, hiddenNamespace{o.depth, string(attribute.Name), o.namespace(attribute.Name)})
			o.namespaces[string(attribute.Name)] = string(attribute.Value)
		}
	}
}

func (o *openElements) pop() {
	o.depth--
	for last := len(o.hidden) - 1; last >= 0 && o.hidden[last].depth > o.depth; last-- {
		if hidden := o.hidden[last]; hidden.namespace == hidden.prefix {
			delete(o.namespaces, hidden.prefix)
		} else {
			o.namespaces[hidden.prefix] = hidden.namespace
		}
		o.hidden[last], o.hidden = hiddenNamespace{}, o.hidden[:last]
	}
}

// innermost is the name that the next end must have, or empty outside the root.
func (o *openElements) innermost() []byte {
	return o.names[o.nameEnds[max(o.depth-1, 0)]:o.nameEnds[o.depth]]
}

// namespace is what a prefix stands for. One that is not declared stands for itself.
func (o *openElements) namespace(prefix []byte) string {
	if namespace, declared := o.namespaces[string(prefix)]; declared {
		return namespace
	}
	return string(prefix)
}
