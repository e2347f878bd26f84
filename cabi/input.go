package main

import "tfprof/core"

func openInput(call request) (reply, error) {
	defer releaseMemorySoon()
	return issueHandle(core.Open(call.texts(0)...))
}

func openInputBytes(call request) (reply, error) {
	defer releaseMemorySoon()
	return issueHandle(core.OpenBytes(call.text(0), call.inputs[1], call.texts(2)...))
}

// reportOnInput takes the handle of a baseline, if any, as the request's number.
func reportOnInput(input *core.Input, call request) (reply, error) {
	var baseline *core.Input
	if call.number != 0 {
		var err error
		if baseline, err = lookUp[*core.Input](&handles, handle(call.number)); err != nil {
			return reply{}, err
		}
	}
	answer, err := input.Compare(baseline, call.texts(0)...)
	return reply{data: answer.Stdout, warnings: answer.Warnings}, err
}
