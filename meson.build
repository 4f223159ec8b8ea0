project(
    'farpickle',
    'c',
    version: '0.1.0',
    license: 'MIT',
    meson_version: '>=1.2',
    default_options: [
        'buildtype=release',
        'b_lto=true',
        'b_ndebug=if-release',
        'c_std=c11',
        'warning_level=2',
    ],
)

python = import('python').find_installation(pure: false)
compiler = meson.get_compiler('c')

sources = files(
    'src/core/arrays/numpy_abi.c',
    'src/core/base/arguments.c',
    'src/core/base/memo_proxy.c',
    'src/core/base/state.c',
    'src/core/chunks/crc.c',
    'src/core/chunks/exit_status.c',
    'src/core/chunks/index.c',
    'src/core/chunks/memory.c',
    'src/core/chunks/planes.c',
    'src/core/chunks/transfer.c',
    'src/core/code/bytecode.c',
    'src/core/code/constants.c',
    'src/core/code/description.c',
    'src/core/code/digest.c',
    'src/core/code/instructions.c',
    'src/core/code/names.c',
    'src/core/code/surface.c',
    'src/core/cpython/dict_tables.c',
    'src/core/cpython/hidden_fields.c',
    'src/core/cpython/long_ints.c',
    'src/core/cpython/paths.c',
    'src/core/cpython/signals.c',
    'src/core/cpython/threads.c',
    'src/core/cpython/type_versions.c',
    'src/core/gate/attributes.c',
    'src/core/gate/calls.c',
    'src/core/gate/gates.c',
    'src/core/gate/names.c',
    'src/core/gate/nesting.c',
    'src/core/gate/placeholders.c',
    'src/core/inspect/calls.c',
    'src/core/inspect/follow.c',
    'src/core/inspect/parts.c',
    'src/core/inspect/scan.c',
    'src/core/inspect/values.c',
    'src/core/keys/cutting.c',
    'src/core/keys/passes.c',
    'src/core/module.c',
    'src/core/read/atoms.c',
    'src/core/read/attributes.c',
    'src/core/read/build.c',
    'src/core/read/calls.c',
    'src/core/read/containers.c',
    'src/core/read/decoder.c',
    'src/core/read/globals.c',
    'src/core/read/guarded.c',
    'src/core/read/identify.c',
    'src/core/read/listing.c',
    'src/core/read/load.c',
    'src/core/read/machine.c',
    'src/core/read/memo.c',
    'src/core/read/numbers.c',
    'src/core/read/payloads.c',
    'src/core/read/placing.c',
    'src/core/read/raw_arrays.c',
    'src/core/read/reader.c',
    'src/core/read/slow_path.c',
    'src/core/read/text.c',
    'src/core/read/type_info.c',
    'src/core/read/unpickler.c',
    'src/core/restore/api.c',
    'src/core/restore/choice.c',
    'src/core/restore/class_attributes.c',
    'src/core/restore/classes.c',
    'src/core/restore/code.c',
    'src/core/restore/functions.c',
    'src/core/restore/modules.c',
    'src/core/restore/scope.c',
    'src/core/restore/tracker.c',
    'src/core/wire/blob_compression.c',
    'src/core/wire/checksum.c',
    'src/core/wire/input.c',
    'src/core/wire/output.c',
    'src/core/wire/raw_buffer.c',
    'src/core/write/arrays.c',
    'src/core/write/atoms.c',
    'src/core/write/buffers.c',
    'src/core/write/canonical.c',
    'src/core/write/classes.c',
    'src/core/write/cycles.c',
    'src/core/write/code.c',
    'src/core/write/dicts.c',
    'src/core/write/dumps.c',
    'src/core/write/early_attributes.c',
    'src/core/write/exceptions.c',
    'src/core/write/findings.c',
    'src/core/write/functions.c',
    'src/core/write/globals.c',
    'src/core/write/hashed_keys.c',
    'src/core/write/imports.c',
    'src/core/write/instances.c',
    'src/core/write/internals.c',
    'src/core/write/introductions.c',
    'src/core/write/iterators.c',
    'src/core/write/memo.c',
    'src/core/write/modules.c',
    'src/core/write/pickler.c',
    'src/core/write/places.c',
    'src/core/write/plan.c',
    'src/core/write/plan_cache.c',
    'src/core/write/policy.c',
    'src/core/write/program.c',
    'src/core/write/reduce.c',
    'src/core/write/references.c',
    'src/core/write/sequences.c',
    'src/core/write/sets.c',
    'src/core/write/stdlib_values.c',
    'src/core/write/subtrees.c',
    'src/core/write/tensors.c',
    'src/core/write/utf8.c',
    'src/core/write/walk.c',
    'src/core/write/writer.c',
)

# As system headers, so that our warning level does not apply to them.
python_headers = python.get_path('include')
# Given as flags: include_directories() refuses an interpreter that lies inside the source tree.
include_flag = compiler.get_argument_syntax() == 'gcc' ? '-isystem' : '/I'
flags = [include_flag + python_headers]
flags += compiler.get_supported_arguments('-fno-strict-aliasing', '-fno-plt', '-Wno-unused-parameter')

# One source makes two modules. farpickle/_core.py picks one at import.
modules = {'_core_public': ['-DPRIVATE_LAYOUTS=0']}
if run_command(python, '-I', files('src/farpickle/_layouts.py'), check: false).returncode() == 0
    modules += {'_core_private': ['-DPRIVATE_LAYOUTS=1', include_flag + (python_headers / 'internal')]}
endif

foreach name, own_flags : modules
    python.extension_module(
        name,
        sources,
        c_args: flags + own_flags,
        dependencies: [python.dependency(include_type: 'system'), dependency('threads')],
        gnu_symbol_visibility: 'hidden',
        include_directories: include_directories('src/core'),
        install: true,
        subdir: 'farpickle',
    )
endforeach

# Extensions that were built in place, for development, stay out of the wheel.
built_in_place = run_command(
    python,
    '-c',
    'import os, sys; print(*(n for n in os.listdir(sys.argv[1]) if n.endswith((".so", ".pyd"))))',
    meson.project_source_root() / 'src/farpickle',
    check: true,
).stdout().split()

install_subdir(
    'src/farpickle',
    exclude_files: built_in_place,
    install_dir: python.get_install_dir(),
    install_tag: 'python-runtime',
)
