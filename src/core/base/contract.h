/* All that the extension asks of Python. farpickle/_contract.py has a Protocol for each list, with
 * the types and the meaning of its members, and a test compares the two. */
#ifndef FARPICKLE_CONTRACT_H
#define FARPICKLE_CONTRACT_H

/* clang-format off */
#define FOR_EACH_OF_SendPolicy(X) \
    X(purpose) X(alignment) X(offset) X(watches) X(receiver_has) X(receiver_keeps) X(reducers) \
    X(by_value_modules) X(start_findings) X(find_recipe) X(module_is_importable) X(module_of) \
    X(origin_of) X(is_maker) X(digest_data) X(adjust_class) X(annotations_of) X(reduce_wrapper) \
    X(reduce_method_of_process) X(took_a_part) X(is_interruption) X(follows_imports) \
    X(installed_modules) X(plain_state) X(begin_buffer) X(device_storage) X(mend_tensor) \
    X(is_described)

/* What SendPolicy.start_findings() returns. */
#define FOR_EACH_OF_Findings(X) \
    X(omitted_ids) X(omitted_types) X(smallest_measured) X(apply) X(failed) X(substitute) \
    X(measure) X(source_of) X(travelling) X(module_contents) X(stores_global) X(withhold) \
    X(introduce) X(describe) X(too_deep) X(finish)

#define FOR_EACH_OF_LoadPolicy(X) \
    X(files) X(meet) X(is_worker) X(runs_file) X(binds_all) X(assigns_any) X(has_code_of) \
    X(is_lost) X(make_overlay) X(keep_if_lost) X(check_unmixed) X(refuse_namesake) \
    X(warn_of_loss) X(own_global) X(withheld_global) X(create_class) X(class_extra) \
    X(keep_source) X(compile_source) X(storage_over) X(malformed) X(explain_missing) \
    X(is_interruption) X(placer_for) X(gate_for) X(moved) X(mend_call)

/* What LoadPolicy.gate_for() returns, or a safe load brings. */
#define FOR_EACH_OF_Gate(X) \
    X(renamed) X(admit) X(placeholder_for) X(call_unnamed) X(note_called_result) X(recover) \
    X(builder_for) X(refuse) X(refuse_change) X(refuse_attribute) X(refuse_size) X(finish)

/* What LoadPolicy.placer_for() returns. */
#define FOR_EACH_OF_Placer(X) X(stand_in)

/* LoadPolicy.files */
#define FOR_EACH_OF_Files(X) \
    X(signatures) X(markers) X(unfinished) X(path_loader) X(unwrap) X(resume) X(cause_of_marker) X(diagnose) \
    X(bytes_left) X(select) X(raw_array)

/* What scan() reports to. */
#define FOR_EACH_OF_Observer(X) \
    X(find) X(call) X(passed_on) X(extension) X(persistent) X(largest) X(progress) X(remark)

/* X(protocol, field): the names of a protocol's members are state->FIELD.NAME. */
#define FOR_EACH_PROTOCOL(X) \
    X(SendPolicy, of_send) X(Findings, of_findings) X(LoadPolicy, of_load) X(Files, of_files) \
    X(Placer, of_placer) X(Gate, of_gate) X(Observer, of_observer)
/* clang-format on */

/* Each calls a method with objects as its arguments. It runs Python code, and returns a new
 * reference or NULL. */
#define ASK(object, method, ...) PyObject_CallMethodObjArgs(object, method, __VA_ARGS__, NULL)
#define ASK_SEND(state, method, ...) ASK((state)->send_policy, (state)->of_send.method, __VA_ARGS__)
#define ASK_LOAD(state, method, ...) ASK((state)->load_policy, (state)->of_load.method, __VA_ARGS__)
#define ASK_FILES(state, method, ...) ASK((state)->files, (state)->of_files.method, __VA_ARGS__)

#endif
