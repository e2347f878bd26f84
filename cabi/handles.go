package main

import (
	"fmt"
	"sync"
)

// handle names an object for C, which may not keep Go pointers.
type handle uint64

// handleError says that a call named an object that is not there.
type handleError string

func (e handleError) Error() string { return string(e) }

// handleTable never reuses a handle, so a stale one cannot reach another object.
type handleTable struct {
	mutex   sync.Mutex
	objects map[handle]any
	last    handle
}

var handles handleTable

func (t *handleTable) add(object any) handle {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.objects == nil {
		t.objects = map[handle]any{}
	}
	t.last++
	t.objects[t.last] = object
	return t.last
}

func (t *handleTable) remove(id handle) (any, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	object, ok := t.objects[id]
	if !ok {
		return nil, badHandle(id)
	}
	delete(t.objects, id)
	return object, nil
}

func lookUp[T any](t *handleTable, id handle) (T, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	object, ok := t.objects[id].(T)
	if !ok {
		return object, badHandle(id)
	}
	return object, nil
}

func issueHandle(object any, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	return reply{handle: handles.add(object)}, nil
}

// on makes an operation on the object that the request's handle names.
func on[T any](run func(T, request) (reply, error)) operation {
	return func(call request) (reply, error) {
		object, err := lookUp[T](&handles, call.handle)
		if err != nil {
			return reply{}, err
		}
		return run(object, call)
	}
}

func badHandle(id handle) error {
	return handleError(fmt.Sprintf("handle %d is closed, was never issued, or names another kind of object", id))
}
