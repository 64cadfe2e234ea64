# drrec serve. Only http.cpp sees Boost, and the library sees none of this folder.

find_path(DRREC_BOOST_INCLUDE_DIR boost/beast/http.hpp)
if(DRREC_BOOST_INCLUDE_DIR)
  set(sources http.cpp serve.cpp)
else()
  message(STATUS "drrec: Boost's headers are not installed, so the program will have no server")
  set(sources absent.cpp)
endif()

file(READ openapi.json DRREC_OPENAPI)
file(READ page.html DRREC_PAGE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json page.html)
file(CONFIGURE OUTPUT served_files.hpp @ONLY CONTENT [[
#pragma once
namespace drrec::server {
inline constexpr const char* openapi_text = R"file(@DRREC_OPENAPI@)file";
inline constexpr const char* page_text = R"file(@DRREC_PAGE@)file";
}
]])

add_library(drrec_server STATIC ${sources})
drrec_own_target(drrec_server)
target_include_directories(drrec_server PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(drrec_server SYSTEM PRIVATE $<$<BOOL:${DRREC_BOOST_INCLUDE_DIR}>:${DRREC_BOOST_INCLUDE_DIR}>)
target_compile_options(drrec_server PRIVATE $<$<CONFIG:Release>:-O2>)
