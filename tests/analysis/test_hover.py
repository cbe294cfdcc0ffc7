from explorer import trace_passes
from explorer.analysis.hover import card_of, general_card, known_ops
from explorer.engine.op_docs import doc_of
from tests.intake.logs import foreign_log
from tests.support import SAMPLES, function, traced


def card(trace, op, step=0, **side):
    line = next(line for line in trace.listing(step) if op in line.text)
    return card_of(trace, step, line.id, **side)


def test_operands_have_their_names_though_the_custom_form_has_another_order():
    source = function(
        "%m: memref<4x4xf32>, %i: index, %j: index, %v: vector<4xf32>, %mask: vector<4xi1>",
        "vector.transfer_write %v, %m[%i, %j], %mask : vector<4xf32>, memref<4x4xf32>\n"
        "%r:2 = scf.for %k = %i to %j step %i iter_args(%a = %i, %b = %j) -> (index, index) {\n"
        "scf.yield %b, %k : index, index }\n%s = arith.addi %r#1, %i : index\nreturn",
        "",
    )
    trace = traced(source, "")
    written = card(trace, "transfer_write")
    assert written.operands == (
        ("valueToStore", "%v : vector<4xf32>"),
        ("base", "%m : memref<4x4xf32>"),
        ("indices", "%i : index, %j : index"),
        ("mask", "%mask : vector<4xi1>"),
    )
    assert dict(written.attributes)["permutation_map"] == "affine_map<(d0, d1) -> (d1)>"
    assert card(trace, "scf.for").operands[-1] == ("initArgs", "%i : index, %j : index")
    assert card(trace, "scf.yield").operands[0][1] == "%b : index, %k : index"
    assert card(trace, "arith.addi").operands[0] == ("lhs", "%r#1 : index")


def test_a_line_before_and_after_its_step():
    source = function(
        "%x: i32", "%z = arith.constant 0 : i32\n%a = arith.addi %x, %z : i32\nreturn %a : i32"
    )
    trace = traced(source)
    assert card(trace, "return", 1).operands[0][1] == "%x : i32"
    assert card(trace, "return", 1, is_old=True).operands[0][1] == "%a : i32"
    gone = next(line for line in trace.input if line.op == "arith.addi")
    assert card_of(trace, 1, gone.id).op == "arith.addi"


def test_words_and_links_come_from_either_wheel():
    assert "Tensor Memory Access" in doc_of("nvgpu.tma.async.load").summary
    assert general_card("nvgpu.tma.async.load").operands[-1] == ("predicate", "optional")
    site = "https://mlir.llvm.org/docs/Dialects"
    assert (
        doc_of("nvvm.bar.warp.sync").link == f"{site}/NVVMDialect/#nvvmbarwarpsync-nvvmsyncwarpop"
    )
    assert doc_of("builtin.module").link == f"{site}/Builtin/#builtinmodule-moduleop"
    assert doc_of("hal.return").link.startswith("https://iree.dev/reference/mlir-dialects/HAL/#")
    assert doc_of("../*.x").link == doc_of("toy.step").link == ""


def test_spirv_has_no_classes_but_its_ops_have_their_parts():
    found = card(traced(SAMPLES["coopmatrix_gemm_8"].source, ""), "CooperativeMatrixLoad")
    assert "OpCooperativeMatrixLoadKHR" in found.summary
    assert [name for name, _ in found.operands] == ["#0", "#1"]
    assert "RowMajor" in dict(found.attributes)["matrix_layout"]
    assert found.link.endswith(
        "SPIR-V/#spirvkhrcooperativematrixload-spirvkhrcooperativematrixloadop"
    )


def test_text_has_cards_too():
    trace = trace_passes(foreign_log().replace("toy.give", "scf.yield"))
    assert card(trace, "scf.yield").operands == (("results", "any number"),)


def test_completion_gets_the_ops_of_the_engine_and_nothing_else():
    ops = set(known_ops())
    assert {"arith.addi", "nvgpu.tma.async.load", "spirv.GL.FAbs", "index.add"} <= ops
    assert not {"spirv.storage_class", "spirv.Type", "index.cmp_predicate"} & ops
