package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/pprof/profile"

	"tfprof/proto/tfpb"
)

// These pin what TensorFlow does oddly and users' numbers rest on.
// tests/test_conformance.py holds the same code against TensorFlow itself.

func TestKnownNamesAreIgnored(t *testing.T) {
	p := start(graph(variable("w", -1), variable("w", 7)), nil)
	must(p.AddStep(0, graph(variable("w", 9), variable("new", 2)), nil, nil))
	equal(t, p.nodes("scope").TotalParameters, 2)
}

func TestMeansCoverOnlyTheNodesOwnSteps(t *testing.T) {
	flops := encode(parse(new(tfpb.OpLogProto), `log_entries { name: "a" float_ops: 10 } log_entries { name: "idle" float_ops: 3 }`))
	p := start(graph(node("a", "Add"), node("b", "Add"), node("idle", "Add")), flops,
		cpuRun(record("a", 1, 10), record("b", 1, 100)), cpuRun(record("a", 1, 10), record("a", 20, 11)), cpuRun())
	equal(t, p.rows("scope", `select: ["cpu_micros", "float_ops"]`)[1:], []string{
		"  a (10/10 flops, 15us/15us)", "  b (0/0 flops, 100us/100us)", "  idle (3/3 flops, 0us/0us)",
	})
	equal(t, p.nodes("scope", "step: 1").TotalFloatOps, 2*10+3)
}

func TestScopesCountAsDefinitions(t *testing.T) {
	p := start(graph(node("a/b/c", "Add"), node("a", "Mul")), nil)
	equal(t, p.nodes("scope", `account_type_regexes: "Add"`).TotalDefinitionCount, 3)
	equal(t, p.nodes("scope", "account_displayed_op_only: true").TotalDefinitionCount, 4)
}

func TestUnreachedCycleIsLeftOutAndReported(t *testing.T) {
	p := start(graph(node("a", "Add", `input: "b"`), node("b", "Add", `input: "a"`), node("c", "Add")), nil)
	equal(t, p.rows("graph"), []string{"_TFProfRoot ()", "  c ()"})
	mentions(t, p.ask("graph").Warnings, `uncounted in the graph view: 2 nodes, such as "a"`)
}

func TestGradientWithoutForwardNodeIsLeftOutAndReported(t *testing.T) {
	p := start(graph(variable("a", 1), variable("gradients/a_grad/x", 10), variable("gradients/gone_grad/x", 100)),
		opLog("a: forward", "gradients/a_grad/x: backward", "gradients/gone_grad/x: backward"))
	equal(t, p.rows("code", `select: "params"`), []string{
		"_TFProfRoot (--/11 params)", "  net.py:1:forward (1/1 params)", "  net.py:1:forward (gradient) (10/10 params)",
	})
	mentions(t, p.ask("code").Warnings, `1 gradient nodes, such as "gradients/gone_grad/x"`)
}

func cheapThenCostly() profiler {
	return start(graph(node("a", "Add"), node("m", "Mul")), nil,
		cpuRun(record("a", 1, 1), record("m", 1, 99, "memory { total_bytes: 8 }")))
}

func TestOpThresholdsTestRunningTotals(t *testing.T) {
	root := cheapThenCostly().groups("op", "min_micros: 100")
	equal(t, root.Children[0].Name, "Add")
	equal(t, len(root.Children[0].Children), 0)
}

func TestOpWithoutBytesShowsNoShare(t *testing.T) {
	equal(t, cheapThenCostly().rows("op", `select: ["bytes", "cpu_micros"]`)[0],
		"Add                                   0B (0.00%, 0.00%),           1us (100.00%, 1.00%)")
}

func TestEmptyOpViewIsOneLineForTheRoot(t *testing.T) {
	mentions(t, start(nil, nil).ask("op", `select: "input_shapes"`).Stdout, "Profile:\n_TFProfRoot              \n\n=====")
}

func TestNodeWithoutDeviceShowsInTheDeviceSet(t *testing.T) {
	p := start(graph(node("ran", "Add"), node("idle", "Add")), nil, cpuRun(record("ran", 1, 1)))
	equal(t, p.rows("op", `select: "device"`), []string{"Add                      |/cpu:0"})
}

func TestAdviceRanksScopesByTotal(t *testing.T) {
	p := start(graph(node("big/x", "Add"), node("small", "Add")), nil, cpuRun(record("big/x", 1, 900), record("small", 1, 100)))
	answer := must(p.Query("advise", encode(parse(new(tfpb.AdvisorOptionsProto), `checkers { key: "ExpensiveOperationChecker" }`))))
	equal(t, decode(new(tfpb.AdviceProto), answer.Proto).Checkers["ExpensiveOperationChecker"].Reports[1],
		"top 1 graph node: big, cpu: 0us, accelerator: 0us, total: 0us\ntop 2 graph node: small, cpu: 100us, accelerator: 0us, total: 100us")
}

func TestPprofSamplesOnlyLeafFrames(t *testing.T) {
	p := start(graph(variable("inner", 1), variable("leaf", 20)), opLog("inner: main", "leaf: main layer"))
	path := filepath.Join(t.TempDir(), "code.gz")
	p.ask("code", `select: "params"`, fmt.Sprintf("output: %q", "pprof:outfile="+path))
	samples := must(profile.ParseData(must(os.ReadFile(path)))).Sample
	equal(t, len(samples), 1)
	equal(t, samples[0].Value, []int64{1, 20})
	equal(t, samples[0].Label, map[string][]string{"graph node:": {"leaf"}})
	equal(t, samples[0].Location[0].Line[0].Function.Name, "net:layer")
}

func TestMACsStayUnknownToTheDropIn(t *testing.T) {
	p := start(graph(variable("b", 2), variable("a", 1)), nil)
	const asked = `select: "macs" select: "params" order_by: "macs"`
	mentions(t, string(p.ask("scope", asked).Stdout), "Unknown select: macs")
	equal(t, p.rows("scope", asked), p.rows("scope", `select: "params" order_by: "name"`))
}

func TestGradientWithAnEmptyStackIsAbsent(t *testing.T) {
	p := start(graph(variable("a", 1), variable("gradients/a_grad/x", 10)), opLog("a: forward", "gradients/a_grad/x:"))
	for _, p := range []profiler{p, p.reloaded(t)} {
		equal(t, p.rows("code", `select: "params"`), []string{"_TFProfRoot (--/1 params)", "  net.py:1:forward (1/1 params)"})
	}
}

func TestNodeWithoutStackIsLeftOutOfTheCodeViewAndReported(t *testing.T) {
	p := start(graph(node("a", "Add")), opLog("a: main"), cpuRun(record("a", 1, 5), record("rewritten", 1, 70)))
	equal(t, p.groups("code").TotalExecMicros, 5)
	equal(t, p.ask("code").Warnings, []string{`uncounted in the code view: 1 nodes, such as "rewritten", that have no call stack`})
}
