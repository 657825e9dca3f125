include(CheckLinkerFlag)

# lld links LLVM's archives several times faster than GNU ld.
check_linker_flag(CXX -fuse-ld=lld INGOT_HAS_LLD)
if(INGOT_HAS_LLD AND NOT CMAKE_LINKER_TYPE AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-fuse-ld")
  add_link_options(-fuse-ld=lld)
endif()

# libgcc stays shared. With a second, static unwinder, an exception that crosses a shared library (fmt, Catch2) aborts.
check_linker_flag(CXX -static-libstdc++ INGOT_HAS_STATIC_LIBSTDCXX)
if(INGOT_HAS_STATIC_LIBSTDCXX AND NOT INGOT_SANITIZE)
  set(is_executable "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  set(shares_it "$<BOOL:$<TARGET_PROPERTY:INGOT_SHARES_LIBSTDCXX>>")
  add_link_options($<$<AND:$<LINK_LANGUAGE:CXX>,${is_executable},$<NOT:${shares_it}>>:-static-libstdc++>)
endif()

# DT_RUNPATH rather than DT_RPATH, so that LD_LIBRARY_PATH can choose other libraries.
add_link_options(LINKER:--enable-new-dtags LINKER:--as-needed)

# These libraries are loaded by soname on first use, so the linker never learns where they are.
# The driver is left to the system: the toolkit has only a stub of it.
find_library(OPENBLAS_LIBRARY openblas)
find_library(FFTW_LIBRARY fftw3)
set(loaded_library_folders "")
foreach(library IN ITEMS "${OPENBLAS_LIBRARY}" "${FFTW_LIBRARY}" "${CUDA_nvrtc_LIBRARY}" "${CUDA_cublas_LIBRARY}"
                         "${CUDA_cufft_LIBRARY}" "${CUDA_cusolver_LIBRARY}")
  cmake_path(GET library PARENT_PATH folder)
  if(library AND NOT folder MATCHES "/stubs$")
    list(APPEND loaded_library_folders "${folder}")
  endif()
endforeach()
list(REMOVE_DUPLICATES loaded_library_folders)

list(APPEND CMAKE_BUILD_RPATH ${loaded_library_folders})
if(NOT DEFINED CMAKE_INSTALL_RPATH)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}" ${loaded_library_folders})
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
  # A path that is rewritten on installation is padded with empty entries, and those search the working directory.
  if(CMAKE_INSTALL_LIBDIR STREQUAL "lib")
    set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
  endif()
endif()
