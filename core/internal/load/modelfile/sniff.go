package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"tfprof/core/internal/model/program"
	"tfprof/core/internal/wire"
)

// How much of a file's start decides what it is.
const headBytes = 16 << 10

// explainForeign returns advice if head starts a model that we cannot count, or a stand-in for one.
func explainForeign(head []byte) error {
	const export = `export it with keras.saving.load_model(PATH).export("saved") and open that folder, ` +
		"or call tfprof.analyze(model) in Python"
	switch {
	case len(head) == 0:
		return errors.New("the file is empty; write or copy it again")
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		return errors.New("this is a Git LFS pointer, not the file itself; run `git lfs pull`")
	case isKerasArchive(head):
		return errors.New("this is a .keras archive, which holds no graph; " + export)
	case bytes.HasPrefix(head, []byte("\x89HDF\r\n\x1a\n")):
		return errors.New("this is an HDF5 file such as Keras's .h5, which holds no graph; " + export)
	case len(head) >= 8 && string(head[4:8]) == "TFL3":
		return errors.New("this is a TensorFlow Lite model; open the SavedModel that it was converted from")
	case isONNX(head):
		return errors.New("this is an ONNX model; open the SavedModel that it was converted from, or use onnx-tool")
	}
	return nil
}

func isKerasArchive(head []byte) bool {
	const firstName = 30 // Where a zip file has the name of its first member.
	if !bytes.HasPrefix(head, []byte("PK\x03\x04")) || len(head) < firstName {
		return false
	}
	for _, member := range []string{"metadata.json", "config.json", "model.weights."} {
		if bytes.HasPrefix(head[firstName:], []byte(member)) {
			return true
		}
	}
	return false
}

// isONNX looks for a small IR version, a few strings and numbers, and then a graph that
// starts with a node, or a list of operator sets.
func isONNX(head []byte) bool {
	tag, version, _, rest := firstField(head)
	if tag != 1<<3|wire.Varint || version == 0 || version > 64 {
		return false
	}
	for len(rest) > 0 {
		var payload []byte
		tag, _, payload, rest = firstField(rest)
		switch {
		case tag == 7<<3|wire.Len:
			return len(payload) > 0 && wire.Tag(payload[0]) == 1<<3|wire.Len
		case tag == 0, tag&7 == wire.Len && tag>>3 < 7 && !isPrintable(payload):
			return false
		}
	}
	return false
}

// firstField splits off the first field of what may be only the start of a message.
// The tag is zero if there is none.
func firstField(head []byte) (tag wire.Tag, number uint64, payload, rest []byte) {
	rawTag, tagSize := protowire.ConsumeVarint(head)
	if tag = wire.Tag(rawTag); tagSize < 0 || tag&7 != wire.Varint && tag&7 != wire.Len {
		return 0, 0, nil, nil
	}
	number, numberSize := protowire.ConsumeVarint(head[tagSize:])
	if numberSize < 0 {
		return 0, 0, nil, nil
	}
	rest = head[tagSize+numberSize:]
	if tag&7 == wire.Varint {
		return tag, number, nil, rest
	}
	size := min(number, uint64(len(rest)))
	return tag, number, rest[:size], rest[size:]
}

func isPrintable(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' })
}

// binaryFormat tells which message head starts. They have no magic number, so it goes by structure.
func binaryFormat(head []byte) (program.Format, bool) {
	tag, number, payload, rest := firstField(head)
	if tag == savedModelVersion && number == 1 {
		tag, _, payload, _ = firstField(rest)
		return program.SavedModel, tag == savedModelMetaGraph && startsMetaGraph(payload)
	}
	switch {
	case startsGraph(head):
		return program.GraphDef, true
	case startsMetaGraph(head):
		return program.MetaGraph, true
	}
	return program.SavedModel, tag == savedModelMetaGraph && startsMetaGraph(payload)
}

func startsGraph(head []byte) bool {
	tag, _, node, _ := firstField(head)
	if tag != 1<<3|wire.Len {
		return false
	}
	nameTag, _, name, rest := firstField(node)
	opTag, _, op, _ := firstField(rest)
	return nameTag == 1<<3|wire.Len && opTag == 2<<3|wire.Len && len(name) > 0 && isOpName(op)
}

func isOpName(op []byte) bool {
	return len(op) > 0 && isPrintable(op) && !bytes.ContainsAny(op, " /:")
}

func startsMetaGraph(head []byte) bool {
	tag, _, payload, rest := firstField(head)
	if tag == metaInfo {
		if startsOpList(payload) {
			return true
		}
		tag, _, payload, _ = firstField(rest)
	}
	return tag == metaGraph && startsGraph(payload)
}

// startsOpList reports whether a MetaInfoDef lists ops, which may take up all of the head.
func startsOpList(info []byte) bool {
	tag, _, list, rest := firstField(info)
	if tag == 1<<3|wire.Len {
		tag, _, list, _ = firstField(rest)
	}
	opTag, _, op, _ := firstField(list)
	nameTag, _, name, _ := firstField(op)
	return tag == 2<<3|wire.Len && opTag == 1<<3|wire.Len && nameTag == 1<<3|wire.Len && isOpName(name)
}

// textFormat tells a text message by its first field.
func textFormat(head []byte) (program.Format, bool) {
	// The words are ASCII, so dropping zeros and byte order marks is enough to read UTF-16.
	text := strings.TrimLeft(strings.ReplaceAll(string(head), "\x00", ""), "\xef\xbb\xbf\xff\xfe\ufeff")
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n:{<", r) })
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		switch words[0] {
		case "node", "library", "versions":
			return program.GraphDef, true
		case "meta_info_def", "graph_def":
			return program.MetaGraph, true
		case "saved_model_schema_version", "meta_graphs":
			return program.SavedModel, true
		}
		break
	}
	return "", false
}

func damaged(format program.Format, cause error) error {
	return fmt.Errorf("this %s is truncated or damaged (%w); write or copy it again", format, cause)
}
