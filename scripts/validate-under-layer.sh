#!/usr/bin/env bash
# Runs `floatfold validate` on one driver under the Khronos validation layer. It fails on a result that the
# baseline does not list, and on any error or warning from the layer.
#
# Usage: validate-under-layer.sh FLOATFOLD LAYER_PREFIX DRIVER.json BASELINE [OPTION...]
set -euo pipefail
floatfold=$1 layer=$2 driver=$3 baseline=$4
shift 4

export VK_DRIVER_FILES=$driver VK_ICD_FILENAMES=$driver
export VK_LAYER_PATH=$layer/share/vulkan/explicit_layer.d VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
export VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true VK_KHRONOS_VALIDATION_REPORT_FLAGS=error,warn,info
# A shader that the layer has seen before must be checked again.
export VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING=false
# Each worker would empty a plain file as it opens it, so they share a pipe.
export VK_KHRONOS_VALIDATION_DEBUG_ACTION=VK_DBG_LAYER_ACTION_LOG_MSG VK_KHRONOS_VALIDATION_LOG_FILENAME=/dev/fd/3

status=0
exec 4>&1
log=$(LD_LIBRARY_PATH=$layer/lib "$floatfold" validate --baseline "$baseline" "$@" 3>&1 >&4) || status=$?
if ! grep -q 'Khronos Validation Layer Active' <<<"$log"; then
  echo "The validation layer in $layer was not loaded." >&2
  exit 1
fi
if grep -E -A4 -m20 'Validation (Error|Warning)' <<<"$log" >&2; then
  exit 1
fi
exit "$status"
