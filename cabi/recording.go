package main

import (
	"cmp"
	"encoding/json"

	"tfprof/core"
	"tfprof/core/bridge"
)

func startServer(call request) (reply, error) {
	server, err := core.StartServer(call.text(0), core.RecordOptions{MaxBytes: call.number})
	if err != nil {
		return reply{}, err
	}
	return reply{handle: handles.add(server), data: []byte(server.Address())}, nil
}

func startRecording(call request) (reply, error) {
	options := bridge.RecordOptions{MaxBytes: call.number}
	if err := cmp.Or(json.Unmarshal(call.inputs[0], &options), options.Check()); err != nil {
		return reply{}, argumentError(err.Error())
	}
	return issueHandle(bridge.StartRecording(options))
}

func saveRecording(recording *bridge.Recording, call request) (reply, error) {
	path, warnings, err := recording.Save(call.text(0))
	return reply{data: []byte(path), warnings: warnings}, err
}
