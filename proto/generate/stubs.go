package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const stubPackage = "tfprof/proto/tfrpc;tfrpc"

// generateStubs writes the clients and servers of the services. They have a package of
// their own, so that code which only reads messages does not link gRPC.
func generateStubs(request *pluginpb.CodeGeneratorRequest, outputDir string) error {
	encoded, err := proto.Marshal(withServicesApart(request))
	if err != nil {
		return err
	}
	plugin := exec.Command("go", "tool", "protoc-gen-go-grpc")
	plugin.Stdin, plugin.Stderr = bytes.NewReader(encoded), os.Stderr
	if encoded, err = plugin.Output(); err != nil {
		return fmt.Errorf("protoc-gen-go-grpc: %w", err)
	}
	response := new(pluginpb.CodeGeneratorResponse)
	if err := proto.Unmarshal(encoded, response); err != nil {
		return err
	}
	return writeFiles(response, outputDir)
}

// withServicesApart moves each file's services to a file that imports it, since the
// plugin puts stubs in the package of the file that declares them.
func withServicesApart(request *pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorRequest {
	apart := proto.CloneOf(request)
	apart.FileToGenerate = nil
	parameters := []string{apart.GetParameter()}
	for _, file := range apart.ProtoFile {
		if len(file.Service) == 0 {
			continue
		}
		name := "rpc/" + file.GetName()
		apart.ProtoFile = append(apart.ProtoFile, &descriptorpb.FileDescriptorProto{
			Name:       &name,
			Package:    file.Package,
			Syntax:     file.Syntax,
			Dependency: append([]string{file.GetName()}, file.Dependency...),
			Service:    file.Service,
		})
		file.Service = nil
		apart.FileToGenerate = append(apart.FileToGenerate, name)
		parameters = append(parameters, fmt.Sprintf("M%s=%s", name, stubPackage))
	}
	apart.Parameter = proto.String(strings.Join(parameters, ","))
	return apart
}
