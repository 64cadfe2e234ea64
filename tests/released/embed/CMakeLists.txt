# A project of its own. It takes drrec from an installation, or with -DDRREC_GIT=URL from a repository.
cmake_minimum_required(VERSION 3.25)
project(embed LANGUAGES CXX)

if(DRREC_GIT)
  include(FetchContent)
  FetchContent_Declare(drrec GIT_REPOSITORY ${DRREC_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(drrec)
else()
  find_package(drrec REQUIRED)
endif()

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE drrec::drrec)
