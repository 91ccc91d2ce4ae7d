//! The parts of libstdc++ that are not compiled with the program: streams, and the links of its containers.
//! The offsets are those of its ABI.

use super::{Visit, after, around, before, load, string_size};
use crate::process::lookup;
use std::ops::Range;
use std::sync::LazyLock;

/// The first argument of a function that returns a class.
const AFTER_RESULT: usize = if cfg!(target_arch = "x86_64") { 1 } else { 0 };

/// In `basic_ios`: the precision, width and flags, the state, and the pointer to the buffer.
const FORMAT: Range<usize> = 8..28;
const STATE: usize = 32;
const BUFFER: usize = 232;
/// In `basic_streambuf`.
const POSITIONS: Range<usize> = 8..56;
/// In `basic_istream`.
const COUNT_READ: usize = 8;
/// A tree's node has a colour and three links, and a list's has two.
const TREE_NODE: usize = 32;
const LIST_NODE: usize = 16;

/// A stream's `basic_ios`, which is a virtual base.
fn base_of(stream: usize) -> usize {
    stream.wrapping_add_signed(load(load::<usize>(stream) - 24))
}

fn buffer_of(stream: usize) -> usize {
    load(base_of(stream) + BUFFER)
}

/// The standard streams may be used at once, for as long as their buffers are C's.
fn is_unlocked(buffer: usize) -> bool {
    static STDIO_TABLE: LazyLock<usize> = LazyLock::new(|| {
        lookup::<()>(c"_ZTVN9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE").addr() + 16
    });
    buffer != 0 && load::<usize>(buffer) != *STDIO_TABLE
}

fn buffer(v: &mut Visit, buffer: usize, is_write: bool) {
    if is_unlocked(buffer) {
        v.access(buffer + POSITIONS.start, POSITIONS.len(), is_write);
    }
}

fn use_stream(v: &mut Visit) {
    v.read(base_of(v[0]) + FORMAT.start, FORMAT.len());
    buffer(v, buffer_of(v[0]), true);
    if is_unlocked(buffer_of(v[0])) {
        v.write(base_of(v[0]) + STATE, 4);
    }
}

fn extract<const SIZE: usize>(v: &mut Visit) {
    use_stream(v);
    v.write(v[1], SIZE);
}

/// A `std::string`, which starts with the address and the length of its text.
fn string(v: &mut Visit, string: usize, is_write: bool) {
    let [text, length]: [usize; 2] = load(string);
    v.access(string, 16, is_write);
    v.access(text, length, is_write);
}

fn write_nodes(v: &mut Visit, nodes: &[usize], size: usize) {
    nodes.iter().for_each(|&node| v.write(node, size));
}

/// A link to the next node and one to the previous are separate memory.
fn write_links_before(v: &mut Visit, node: usize) {
    v.write(load(node + 8), 8);
    v.write(node + 8, 8);
}

models! { Checked:
    // Output.
    "_ZNSo9_M_insertIPKvEERSoT_" "_ZNSo9_M_insertIbEERSoT_" "_ZNSo9_M_insertIdEERSoT_"
    "_ZNSo9_M_insertIeEERSoT_" "_ZNSo9_M_insertIlEERSoT_" "_ZNSo9_M_insertImEERSoT_" "_ZNSo9_M_insertIxEERSoT_"
    "_ZNSo9_M_insertIyEERSoT_" "_ZNSolsEPKv" "_ZNSolsEDn" "_ZNSolsEb" "_ZNSolsEd" "_ZNSolsEe" "_ZNSolsEf"
    "_ZNSolsEi" "_ZNSolsEj" "_ZNSolsEl" "_ZNSolsEm" "_ZNSolsEs" "_ZNSolsEt" "_ZNSolsEx" "_ZNSolsEy"
    "_ZNSo3putEc" "_ZNSo5flushEv" "_ZNSo5tellpEv" "_ZNSo5seekpESt4fposI11__mbstate_tE"
    "_ZNSo5seekpElSt12_Ios_Seekdir" "_ZSt4endlIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_"
    "_ZSt4endsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_"
    "_ZSt5flushIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_"
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_a"
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c"
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_h"
        => before(use_stream);
    "_ZNSo5writeEPKcl" "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l"
        => before(|v| { use_stream(v); v.read(v[1], v[2]) });
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKa"
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc"
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKh"
        => before(|v| { use_stream(v); v.read_string(v[1]) });
    "_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_RKNSt7__cxx1112basic_stringIS4_S5_T1_EE"
        => before(|v| { use_stream(v); string(v, v[1], false) });
    // Manipulators.
    "_ZNSolsEPFRSoS_E" "_ZNSirsEPFRSiS_E"
        => before(use_stream);
    "_ZNSolsEPFRSt8ios_baseS0_E" "_ZNSirsEPFRSt8ios_baseS0_E"
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St12_Setiosflags"
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St13_Setprecision"
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St14_Resetiosflags"
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St5_Setw"
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St8_Setbase"
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St8_SetfillIS3_E"
        => before(|v| v.write(base_of(v[0]) + FORMAT.start, FORMAT.len()));
    // Input.
    "_ZNSi3getEv" "_ZNSi4peekEv" "_ZNSi5ungetEv" "_ZNSi7putbackEc" "_ZNSi6ignoreEv" "_ZNSi6ignoreEl"
    "_ZNSi6ignoreEli" "_ZNSi5tellgEv" "_ZNSi5seekgESt4fposI11__mbstate_tE" "_ZNSi5seekgElSt12_Ios_Seekdir"
    "_ZSt2wsIcSt11char_traitsIcEERSt13basic_istreamIT_T0_ES6_"
        => before(use_stream);
    "_ZNSi10_M_extractIbEERSiRT_" "_ZNSirsERb" "_ZNSi3getERc"
    "_ZStrsIcSt11char_traitsIcEERSt13basic_istreamIT_T0_ES6_RS3_"
        => before(extract::<1>);
    "_ZNSi10_M_extractItEERSiRT_" "_ZNSirsERt" "_ZNSirsERs"
        => before(extract::<2>);
    "_ZNSi10_M_extractIfEERSiRT_" "_ZNSi10_M_extractIjEERSiRT_" "_ZNSirsERf" "_ZNSirsERj" "_ZNSirsERi"
        => before(extract::<4>);
    "_ZNSi10_M_extractIPvEERSiRT_" "_ZNSi10_M_extractIdEERSiRT_" "_ZNSi10_M_extractIlEERSiRT_"
    "_ZNSi10_M_extractImEERSiRT_" "_ZNSi10_M_extractIxEERSiRT_" "_ZNSi10_M_extractIyEERSiRT_" "_ZNSirsERPv"
    "_ZNSirsERd" "_ZNSirsERl" "_ZNSirsERm" "_ZNSirsERx" "_ZNSirsERy"
        => before(extract::<8>);
    "_ZNSi10_M_extractIeEERSiRT_" "_ZNSirsERe"
        => before(extract::<16>);
    "_ZNSi4readEPcl" "_ZNSi8readsomeEPcl"
        => around(use_stream, |v| v.write(v[1], load(v[0] + COUNT_READ)));
    "_ZNSi3getEPcl" "_ZNSi3getEPclc" "_ZNSi7getlineEPcl" "_ZNSi7getlineEPclc" "_ZSt17__istream_extractRSiPcl"
        => around(use_stream, |v| v.write(v[1], string_size(v[1], v[2])));
    "_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE"
    "_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EES4_"
    "_ZStrsIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE"
        => around(use_stream, |v| string(v, v[1], true));
    // Whole streams.
    "_ZNKSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE3strEv"
    "_ZNKRSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE3strEv"
    "_ZNKSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE3strEv"
    "_ZNKRSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE3strEv"
    "_ZNKSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE3strEv"
    "_ZNKRSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE3strEv"
        => before(|v| buffer(v, buffer_of(v[AFTER_RESULT]), false));
    "_ZNKSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE3strEv"
    "_ZNKRSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE3strEv"
        => before(|v| buffer(v, v[AFTER_RESULT], false));
    "_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE3strERKNS_12basic_stringIcS2_S3_EE"
    "_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE3strERKNS_12basic_stringIcS2_S3_EE"
    "_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE3strERKNS_12basic_stringIcS2_S3_EE"
        => before(|v| { use_stream(v); string(v, v[1], false) });
    "_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEED1Ev"
    "_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEED1Ev"
    "_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEED1Ev"
    "_ZNSt13basic_fstreamIcSt11char_traitsIcEED1Ev" "_ZNSt13basic_fstreamIcSt11char_traitsIcEE5closeEv"
    "_ZNSt14basic_ifstreamIcSt11char_traitsIcEED1Ev" "_ZNSt14basic_ifstreamIcSt11char_traitsIcEE5closeEv"
    "_ZNSt14basic_ofstreamIcSt11char_traitsIcEED1Ev" "_ZNSt14basic_ofstreamIcSt11char_traitsIcEE5closeEv"
        => before(use_stream);
    "_ZNSt13basic_filebufIcSt11char_traitsIcEE5closeEv"
        => before(|v| buffer(v, v[0], true));
    "_ZNSt13basic_filebufIcSt11char_traitsIcEE4openEPKcSt13_Ios_Openmode"
        => before(|v| { buffer(v, v[0], true); v.read_string(v[1]) });
    "_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEEC1ERKNS_12basic_stringIcS2_S3_EESt13_Ios_Openmode"
    "_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEC1ERKNS_12basic_stringIcS2_S3_EESt13_Ios_Openmode"
        => before(|v| string(v, v[1], false));
    // A stream's state. These take its `basic_ios`.
    "_ZNKSt9basic_iosIcSt11char_traitsIcEE4goodEv" "_ZNKSt9basic_iosIcSt11char_traitsIcEE3eofEv"
    "_ZNKSt9basic_iosIcSt11char_traitsIcEE4failEv" "_ZNKSt9basic_iosIcSt11char_traitsIcEEcvbEv"
    "_ZNKSt9basic_iosIcSt11char_traitsIcEEntEv" "_ZNKSt9basic_iosIcSt11char_traitsIcEE7rdstateEv"
        => before(|v| buffer(v, load(v[0] + BUFFER), false));
    "_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate"
    "_ZNSt9basic_iosIcSt11char_traitsIcEE8setstateESt12_Ios_Iostate"
        => before(|v| buffer(v, load(v[0] + BUFFER), true));
    "_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv" => before(|v| v.read(v[0] + BUFFER, 8));
    "_ZNSt9basic_iosIcSt11char_traitsIcEE5rdbufEPSt15basic_streambufIcS1_E"
    "_ZNSt9basic_iosIcSt11char_traitsIcEE4initEPSt15basic_streambufIcS1_E" => before(|v| v.write(v[0] + BUFFER, 8));
    // Locales and exceptions.
    "_ZNSt6localeaSERKS_" => before(|v| { v.read(v[1], 8); v.write(v[0], 8) });
    "_ZNSt6localeC1ERKS_" => before(|v| v.read(v[1], 8));
    "_ZNSt13runtime_errorC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    "_ZNSt13runtime_errorC2ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
        => before(|v| string(v, v[1], false));

    // Containers. Each change to a tree counts as a write to its header, which every search reads.
    "_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base" "_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base"
    "_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base" "_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base"
        => after(|v| [v[0], v.result()].into_iter().for_each(|node| v.read(node, TREE_NODE)));
    "_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_"
        => before(|v| write_nodes(v, &[v[3], v[2], v[1]], TREE_NODE));
    "_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_"
        => before(|v| write_nodes(v, &[v[1], v[0]], TREE_NODE));
    "_ZNSt8__detail15_List_node_base7_M_hookEPS0_"
        => before(|v| { write_links_before(v, v[1]); v.write(v[0], LIST_NODE) });
    "_ZNSt8__detail15_List_node_base9_M_unhookEv"
        => before(|v| [v[0], load(v[0])].into_iter().for_each(|node| write_links_before(v, node)));
    "_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_"
        => before(|v| [v[0], v[1], v[2]].into_iter().for_each(|node| write_links_before(v, node)));
    "_ZNSt8__detail15_List_node_base4swapERS0_S1_" => before(|v| write_nodes(v, &[v[0], v[1]], LIST_NODE));
    "_ZNSt8__detail15_List_node_base10_M_reverseEv" => before(|v| v.write(v[0], LIST_NODE));
    "_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm" "_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm"
        => before(|v| v.write(v[0] + 8, 8));
    "_ZSt11_Hash_bytesPKvmm" => before(|v| v.read(v[0], v[1]));
}
