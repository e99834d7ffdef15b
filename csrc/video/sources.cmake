# The sources that render onto video frames.
target_sources(fagans_core PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/landmark_filter.cc
  ${CMAKE_CURRENT_LIST_DIR}/mesh_flow.cc
  ${CMAKE_CURRENT_LIST_DIR}/still_edit.cc
  ${CMAKE_CURRENT_LIST_DIR}/yuv.cc)
