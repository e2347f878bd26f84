package modelfile

import (
	"bytes"
	"fmt"

	"tfprof/core/internal/load/input"
	"tfprof/core/internal/model/program"
	"tfprof/core/internal/wire"
)

// binaryFormat tells which message head starts. They have no magic number, so it goes by structure.
func binaryFormat(head []byte) (program.Format, bool) {
	tag, number, payload, rest := input.FirstField(head)
	if tag == savedModelVersion && number == 1 {
		tag, _, payload, _ = input.FirstField(rest)
		return program.SavedModel, tag == savedModelMetaGraph && startsMetaGraph(payload)
	}
	switch {
	case startsGraph(head):
		return program.GraphDef, true
	case startsMetaGraph(head):
		return program.MetaGraph, true
	}
	if tag == savedModelMetaGraph && startsMetaGraph(payload) {
		return program.SavedModel, true
	}
	return program.GraphDef, startsWithLibrary(head)
}

// startsWithLibrary recognises a graph from a writer that does not put the nodes first.
func startsWithLibrary(head []byte) bool {
	tag, _, payload, rest := input.FirstField(head)
	for tag == program.GraphVersions || tag == program.GraphLibrary && len(payload) == 0 {
		head = rest
		tag, _, payload, rest = input.FirstField(rest)
	}
	if tag != program.GraphLibrary {
		return startsGraph(head)
	}
	for _, first := range []wire.Tag{program.LibraryFunction, program.FunctionSignature, program.SignatureName} {
		if tag, _, payload, _ = input.FirstField(payload); tag != first {
			return false
		}
	}
	return isOpName(payload)
}

func startsGraph(head []byte) bool {
	tag, _, node, _ := input.FirstField(head)
	if tag != program.GraphNode {
		return false
	}
	nameTag, _, name, rest := input.FirstField(node)
	opTag, _, op, _ := input.FirstField(rest)
	return nameTag == program.NodeName && opTag == program.NodeOp && len(name) > 0 && isOpName(op)
}

func isOpName(op []byte) bool {
	return len(op) > 0 && input.IsPrintable(op) && !bytes.ContainsAny(op, " /:")
}

func startsMetaGraph(head []byte) bool {
	tag, _, payload, rest := input.FirstField(head)
	if tag == metaInfo {
		if startsOpList(payload) {
			return true
		}
		tag, _, payload, _ = input.FirstField(rest)
	}
	return tag == metaGraph && startsGraph(payload)
}

// startsOpList reports whether a MetaInfoDef lists ops, which may take up all of the head.
func startsOpList(info []byte) bool {
	tag, _, list, rest := input.FirstField(info)
	if tag == 1<<3|wire.Len {
		tag, _, list, _ = input.FirstField(rest)
	}
	opTag, _, op, _ := input.FirstField(list)
	nameTag, _, name, _ := input.FirstField(op)
	return tag == 2<<3|wire.Len && opTag == 1<<3|wire.Len && nameTag == 1<<3|wire.Len && isOpName(name)
}

// textFormat tells a text message by its first field.
func textFormat(field string) (program.Format, bool) {
	switch field {
	case "node", "library", "version", "versions", "debug_info":
		return program.GraphDef, true
	case "meta_info_def", "graph_def", "saver_def", "collection_def", "signature_def":
		return program.MetaGraph, true
	case "saved_model_schema_version", "meta_graphs":
		return program.SavedModel, true
	}
	return "", false
}

func damaged(format program.Format, cause error) error {
	if wire.IsLimit(cause) {
		return cause
	}
	return fmt.Errorf("this %s is truncated or damaged (%w); write or copy it again", format, cause)
}
