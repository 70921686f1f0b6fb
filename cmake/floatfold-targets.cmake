# The targets, both of a subproject and of the installed package.
add_library(floatfold::static STATIC IMPORTED ${floatfold_SCOPE})
set_target_properties(floatfold::static PROPERTIES
  IMPORTED_LOCATION "${floatfold_LIBRARY_DIR}/${floatfold_STATIC}"
  INTERFACE_LINK_LIBRARIES "${floatfold_SYSTEM_LIBRARIES}")
set(floatfold_TARGETS floatfold::static)

if(floatfold_SHARED)
  add_library(floatfold::shared SHARED IMPORTED ${floatfold_SCOPE})
  set_target_properties(floatfold::shared PROPERTIES
    IMPORTED_LOCATION "${floatfold_LIBRARY_DIR}/${floatfold_SHARED}"
    IMPORTED_SONAME "${floatfold_SONAME}")
  list(APPEND floatfold_TARGETS floatfold::shared)
endif()
set_target_properties(${floatfold_TARGETS} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${floatfold_INCLUDE_DIR}")

if(BUILD_SHARED_LIBS AND floatfold_SHARED)
  add_library(floatfold::floatfold ALIAS floatfold::shared)
else()
  add_library(floatfold::floatfold ALIAS floatfold::static)
endif()
