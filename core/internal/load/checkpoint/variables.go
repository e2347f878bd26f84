package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/model/program"
	"tfprof/proto/tfpb"
)

const (
	objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"
	valueSuffix    = "/.ATTRIBUTES/VARIABLE_VALUE"
)

// Variables lists the numeric tensors by key. Those of an object-based checkpoint get their
// variables' names, if the data files are at hand.
func (b *Bundle) Variables() ([]program.Variable, error) {
	objects, err := b.objectGraph()
	if err != nil {
		return nil, err
	}
	names, optimizerState := describeObjects(objects)
	var variables []program.Variable
	for _, key := range b.keys {
		stored := b.entries[key]
		if _, numeric := stored.dtype.Size(); !numeric {
			continue
		}
		name := names[key]
		if name == "" || name == "Variable" {
			name = strings.TrimSuffix(key, valueSuffix)
		}
		variables = append(variables, program.Variable{
			Name: name, Key: key, DType: stored.dtype, Shape: stored.shape,
			Bookkeeping: optimizerState[key] || b.isBookkeeping(key),
		})
	}
	return variables, nil
}

func (b *Bundle) objectGraph() ([]*tfpb.TrackableObjectGraph_TrackableObject, error) {
	if _, found := b.entries[objectGraphKey]; !found {
		return nil, nil
	}
	tensor, err := b.Read(objectGraphKey)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var graph tfpb.TrackableObjectGraph
	if len(tensor.Strings) != 1 || proto.Unmarshal([]byte(tensor.Strings[0]), &graph) != nil {
		return nil, fmt.Errorf("the object graph of checkpoint %s is damaged; copy it again", b.Prefix)
	}
	return graph.GetNodes(), nil
}

// describeObjects returns the variables' names by key, and the keys that only optimizers hold.
func describeObjects(objects []*tfpb.TrackableObjectGraph_TrackableObject) (map[string]string, map[string]bool) {
	inModel := modelObjects(objects)
	names, optimizerState := map[string]string{}, map[string]bool{}
	for id, object := range objects {
		for _, stored := range object.GetAttributes() {
			names[stored.GetCheckpointKey()] = stored.GetFullName()
			optimizerState[stored.GetCheckpointKey()] = !inModel[id]
		}
	}
	return names, optimizerState
}

// modelObjects marks what the root reaches without passing through an optimizer's or a metric's
// state. A key cannot tell: weights are stored under the optimizer when that path is shorter.
func modelObjects(objects []*tfpb.TrackableObjectGraph_TrackableObject) []bool {
	reached := make([]bool, len(objects))
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if id < 0 || int(id) >= len(objects) || reached[id] {
			continue
		}
		reached[id] = true
		optimizer, exported := isOptimizer(objects[id]), id == 0 && listsVariables(objects)
		for _, child := range objects[id].GetChildren() {
			name := child.GetLocalName()
			// Some releases of Keras export every weight a second time, under _all_variables.
			twins := name == "_all_variables" && exported
			if optimizer && name != "_trainable_variables" || name == "metrics" || name == "_metrics" || twins {
				continue
			}
			queue = append(queue, child.GetNodeId())
		}
	}
	return reached
}

// listsVariables reports whether the root has a list of variables that is not empty.
func listsVariables(objects []*tfpb.TrackableObjectGraph_TrackableObject) bool {
	for _, child := range objects[0].GetChildren() {
		if id := int(child.GetNodeId()); child.GetLocalName() == "variables" && id >= 0 && id < len(objects) {
			return len(objects[id].GetChildren()) > 0
		}
	}
	return false
}

func isOptimizer(object *tfpb.TrackableObjectGraph_TrackableObject) bool {
	for _, child := range object.GetChildren() {
		switch child.GetLocalName() {
		case "iter", "iterations", "_iterations", "beta1_power":
			return true
		}
	}
	return len(object.GetSlotVariables()) > 0
}

// isBookkeeping goes by the key. TF1 stores an optimizer's slots below the variable they belong to.
func (b *Bundle) isBookkeeping(key string) bool {
	path := strings.TrimSuffix(key, valueSuffix)
	slash := strings.LastIndexByte(path, '/')
	if slash > 0 {
		if _, isSlot := b.entries[path[:slash]]; isSlot {
			return true
		}
	}
	leaf := strings.TrimRight(path[slash+1:], "_0123456789")
	return leaf == "beta1_power" || leaf == "beta2_power" || strings.Contains(key, "/.OPTIMIZER_SLOT/")
}
