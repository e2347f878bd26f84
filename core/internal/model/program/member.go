package program

import "tfprof/core/internal/wire"

// Member returns the encoded list, shape or tensor that an attribute holds, and whether it holds that.
func (a Attr) Member(tag wire.Tag) (payload []byte, isSet bool) {
	value := a.value()
	return value.Of(tag), value.Tag == tag
}
