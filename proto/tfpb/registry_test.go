package tfpb

import (
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

func TestMessagesStayOutOfTheGlobalRegistries(t *testing.T) {
	if _, err := types.FindMessageByName("tensorflow.GraphDef"); err != nil {
		t.Fatalf("the private registry lacks GraphDef: %v", err)
	}
	files.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		for i := range file.Messages().Len() {
			name := file.Messages().Get(i).FullName()
			if _, err := protoregistry.GlobalFiles.FindDescriptorByName(name); err == nil {
				t.Errorf("%s is in the global file registry", name)
			}
			if _, err := protoregistry.GlobalTypes.FindMessageByName(name); err == nil {
				t.Errorf("%s is in the global type registry", name)
			}
		}
		return true
	})
}
