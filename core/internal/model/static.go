package model

// The types that mark the nodes which hold weights.
const (
	TrainableType  = "_trainable_variables"
	CheckpointType = "_checkpoint_variables"
)
