package xspace

import (
	"fmt"

	"tfprof/core/internal/trace"
	"tfprof/core/internal/wire"
)

// traits are the stats that tell kinds apart, in a form that can key a map.
type traits struct {
	base                                                   trace.KindID
	op, hlo, category, module, source, launch, stage, call trace.Text
	program                                                uint64
	flops, bytes                                           int64
	costed, eager, async                                   bool
}

// A metadata is what an event inherits.
type metadata struct {
	// kind is zero until the id is known, and one more than the KindID after.
	kind                trace.KindID
	allocates, releases bool
	detail              *trace.Detail
}

func (p *planeReader) addTrait(t *traits, s *stat) {
	switch s.role {
	case roleOp:
		t.op = p.text(s)
	case roleOldOp: // The innermost annotation that is an op.
		text := p.text(s)
		if _, isOp := trace.ParseOp(p.Texts[text]); isOp {
			t.op = text
		}
	case roleHLO:
		t.hlo = p.text(s)
	case roleCategory:
		t.category = p.text(s)
	case roleModule:
		t.module = p.text(s)
	case roleProgram:
		t.program = uint64(s.int())
	case roleSource:
		t.source = p.text(s)
	case roleLaunch:
		if p.Hardware != trace.CPU { // On a host's thread, old files hold garbage here.
			t.launch = p.text(s)
		}
	case roleStage:
		t.stage = p.text(s)
	case roleFLOPs:
		t.flops, t.costed = max(s.int(), 0), true
	case roleBytes:
		t.bytes, t.costed = max(s.int(), 0), true
	case roleEager:
		t.eager = s.int() != 0
	case roleCall:
		t.call = p.text(s)
	case roleAsync:
		t.async = s.int() != 0
	}
}

func (p *planeReader) apply(t *traits, kind *trace.Kind) {
	set := func(field *string, text trace.Text) {
		if text != 0 {
			*field = p.Texts[text]
		}
	}
	set(&kind.Op, t.op)
	set(&kind.HLO, t.hlo)
	set(&kind.Category, t.category)
	set(&kind.Module, t.module)
	set(&kind.Source, t.source)
	set(&kind.Launch, t.launch)
	set(&kind.Stage, t.stage)
	set(&kind.Call, t.call)
	if t.program != 0 {
		kind.Program = t.program
	}
	if t.costed {
		kind.Cost = trace.Cost{FLOPs: t.flops, Bytes: t.bytes, Origin: trace.Recorded}
	}
	kind.Eager, kind.Async = kind.Eager || t.eager, kind.Async || t.async
}

// kindWith returns the kind of an event that has traits of its own.
func (p *planeReader) kindWith(t *traits) trace.KindID {
	id, known := p.variants[*t]
	if !known {
		kind := p.Kinds[t.base]
		p.apply(t, &kind)
		id = trace.KindID(len(p.Kinds))
		p.variants[*t], p.Kinds = id, append(p.Kinds, kind)
	}
	return id
}

// entry splits an entry of either metadata map.
func (p *planeReader) entry(at extent) (id int64, value []byte) {
	for fields := p.parser.Fields(p.file.bytes(at)); fields.Next(); {
		switch fields.Tag {
		case entryKey:
			id = fields.Int()
		case entryValue:
			value = fields.Merge(value)
		}
	}
	return id, value
}

func (p *planeReader) readStatName(at extent) {
	id, value := p.entry(at)
	name := wire.Borrow(wire.Find(value, metadataName))
	p.statNames.set(id, statName{p.intern(name), roleOf(name), isLink(name)})
}

func (p *planeReader) readMetadata(at extent) {
	var kind trace.Kind
	var own eventStats
	var module bool
	id, value := p.entry(at)
	for fields := p.parser.Fields(value); fields.Next(); {
		switch fields.Tag {
		case metadataName:
			kind.Name = copyText(fields.Bytes())
		case metadataDisplayName:
			kind.DisplayName = copyText(fields.Bytes())
		case metadataStat:
			s := p.stat(fields.Bytes())
			p.addStat(&own, &s)
			kind.Args, module = p.appendArg(kind.Args, &s), module || s.tag == statBytes && p.Texts[s.text] == hloStat
		}
	}
	if delete(p.ownModules, id); module {
		p.ownModules[id] = titledEntry{kind.Name, at}
	}
	p.apply(&own.traits, &kind)
	p.Kinds = append(p.Kinds, kind)
	known := metadata{kind: trace.KindID(len(p.Kinds)), allocates: kind.Name == "MemoryAllocation", releases: kind.Name == "MemoryDeallocation"}
	if own.detail != (trace.Detail{}) {
		known.detail = &own.detail
	}
	p.metadata.set(id, known)
}

// nameless stands in for metadata that the file lacks.
func (p *planeReader) nameless(id int64) metadata {
	p.Kinds = append(p.Kinds, trace.Kind{Name: fmt.Sprintf("(unnamed %d)", id)})
	p.losses.names++
	known := metadata{kind: trace.KindID(len(p.Kinds))}
	p.metadata.set(id, known)
	return known
}
