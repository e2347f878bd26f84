package xspace

import (
	"cmp"
	"strconv"
	"strings"

	"tfprof/core/internal/load/hlo"
	"tfprof/core/internal/trace"
	"tfprof/core/internal/wire"
)

const hloStat = "Hlo Proto"

// A module is a compiled program that the trace holds. It is parsed only if an event needs it.
type module struct {
	name         string
	entry        extent
	instructions map[string]hlo.Instruction
}

type modules struct {
	byProgram map[uint64]*module
	byName    map[string]*module
}

// A titledEntry is the metadata that holds a module, under a title such as "jit_update(4)".
type titledEntry struct {
	title string
	extent
}

func (m *modules) add(entry titledEntry) {
	title := entry.title
	open := strings.LastIndexByte(title, '(')
	if open < 0 {
		return
	}
	added := &module{name: title[:open], entry: entry.extent}
	m.byName[added.name] = added
	if program, err := strconv.ParseUint(strings.TrimSuffix(title[open+1:], ")"), 10, 64); err == nil {
		m.byProgram[program] = added
	}
}

// of goes by the name where the id is no help: TensorFlow gives every program on a CPU the id 0.
func (m *modules) of(kind *trace.Kind) *module {
	if found := m.byProgram[kind.Program]; found != nil && (kind.Module == "" || kind.Module == found.name) {
		return found
	}
	return m.byName[kind.Module]
}

// explainHLO adds to the kinds what only their modules know: the framework's op, and the cost.
func (h *hostReader) explainHLO(plane *trace.Plane) {
	for i := range plane.Kinds {
		kind := &plane.Kinds[i]
		if plane.Hardware == trace.TPU && kind.Category != "" {
			kind.HLO = kind.Title()
		}
		// A GPU names the ops around a kernel too, outermost first.
		kind.HLO = kind.HLO[strings.LastIndexByte(kind.HLO, ':')+1:]
		found := h.modules.of(kind)
		if kind.HLO == "" || found == nil {
			continue
		}
		if kind.Module = found.name; plane.Hardware == trace.TPU {
			continue
		}
		if instruction, known := h.instructions(found)[kind.HLO]; known {
			kind.Op, kind.Category = cmp.Or(instruction.Op, kind.Op), cmp.Or(kind.Category, instruction.Opcode)
			kind.Source = cmp.Or(kind.Source, instruction.Source)
			if kind.Cost.Origin == trace.NoCost {
				kind.Cost = instruction.Cost
			}
		}
	}
}

func (h *hostReader) instructions(m *module) map[string]hlo.Instruction {
	if m.instructions != nil {
		return m.instructions
	}
	m.instructions = map[string]hlo.Instruction{}
	var parser wire.Parser
	for fields := parser.Fields(wire.Merged(h.file.bytes(m.entry), entryValue)); fields.Next(); {
		if fields.Tag != metadataStat {
			continue
		}
		var s stat
		if s.read(&parser, fields.Bytes()); s.tag == statBytes && hlo.Parse(s.payload, m.instructions) != nil {
			h.losses.modules++
		}
	}
	return m.instructions
}
