# A script that links INPUTS into the one object OUTPUT, with the tools CXX, NM and OBJCOPY.
# The symbols of libsodium and zstd become local, so that an application may link other versions of
# them. The rest become hidden, so that a shared library that takes this in exports none of it.

set(strictly COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CXX}" -r -nostdlib -o "${OUTPUT}.open" ${INPUTS} ${strictly})
execute_process(COMMAND "${OBJCOPY}" --wildcard --keep-global-symbol=clkiln_* --keep-global-symbol=_Z*
                        --keep-global-symbol=DW.ref.* --keep-global-symbol=__* "${OUTPUT}.open"
                ${strictly})

# A symbol is hidden if any object of a link says so.
execute_process(COMMAND "${NM}" --defined-only --extern-only --format=sysv "${OUTPUT}.open"
                OUTPUT_VARIABLE symbols ${strictly})
string(REGEX MATCHALL "[^ |\n]+ *\\|[^\n]*" symbols "${symbols}")
set(thread_local ${symbols})
list(FILTER thread_local INCLUDE REGEX "\\| *TLS\\|")
list(TRANSFORM thread_local REPLACE "^([^ |]+).*" ".type \\1, STT_TLS\n")
list(TRANSFORM symbols REPLACE "^([^ |]+).*" ".hidden \\1\n")
file(WRITE "${OUTPUT}.s" ${symbols} ${thread_local})
execute_process(COMMAND "${CXX}" -r -nostdlib -Wa,--noexecstack -o "${OUTPUT}" "${OUTPUT}.open"
                        "${OUTPUT}.s" ${strictly})
